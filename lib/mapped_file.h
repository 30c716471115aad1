#pragma once

#include <cstddef>
#include <cstdint>

namespace gr::rff
{

/*! A window onto a file, so that bytes which nobody looks at are never copied.
 *
 * If the file is cut short or its disk fails, the window reads as zeros and error() says
 * so. Only the thread that calls view() may read it.
 */
class MappedFile
{
public:
    static constexpr size_t window_bytes = 8 << 20;

    //! Takes a duplicate of `descriptor`.
    explicit MappedFile(int descriptor);
    ~MappedFile();
    MappedFile(const MappedFile&) = delete;
    MappedFile& operator=(const MappedFile&) = delete;

    uint64_t size_bytes() const;
    //! Valid until the next call. `count` is under half a window.
    const char* view(uint64_t offset, size_t count);
    //! An errno, or 0.
    int error() const { return d_error; }

    //! False if `address` lies outside the window.
    bool blank_after_fault(const void* address);

private:
    void blank(int error);

    const int d_descriptor;
    char* const d_window;
    uint64_t d_begin = 0, d_end = 0;
    volatile int d_error = 0;
};

} // namespace gr::rff
