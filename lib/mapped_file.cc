#define _FILE_OFFSET_BITS 64
#include "mapped_file.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <new>

namespace gr::rff
{
namespace
{

constexpr int zeros = MAP_PRIVATE | MAP_ANONYMOUS;
thread_local MappedFile* file_in_view = nullptr;
struct sigaction earlier_action;

void on_bus_error(int, siginfo_t* facts, void*)
{
    if (file_in_view && file_in_view->blank_after_fault(facts->si_addr))
        return;
    sigaction(SIGBUS, &earlier_action, nullptr);
    raise(SIGBUS);
}

int catch_bus_errors()
{
    struct sigaction action = {};
    action.sa_sigaction = on_bus_error;
    action.sa_flags = SA_SIGINFO;
    return sigaction(SIGBUS, &action, &earlier_action);
}

} // namespace

MappedFile::MappedFile(int descriptor)
    : d_descriptor(dup(descriptor)),
      d_window(static_cast<char*>(mmap(nullptr, window_bytes, PROT_READ, zeros, -1, 0)))
{
    if (d_window == MAP_FAILED)
        throw std::bad_alloc();
    [[maybe_unused]] static const int once = catch_bus_errors();
}

MappedFile::~MappedFile()
{
    munmap(d_window, window_bytes);
    close(d_descriptor);
}

uint64_t MappedFile::size_bytes() const
{
    struct stat facts = {};
    fstat(d_descriptor, &facts);
    return facts.st_size;
}

const char* MappedFile::view(uint64_t offset, size_t count)
{
    if (offset < d_begin || offset + count > d_end) {
        file_in_view = this;
        d_begin = offset - offset % getpagesize();
        d_end = d_begin + window_bytes;
        if (mmap(d_window, window_bytes, PROT_READ, MAP_PRIVATE | MAP_FIXED, d_descriptor,
                 d_begin) == MAP_FAILED)
            blank(errno);
        madvise(d_window, window_bytes, MADV_SEQUENTIAL);
    }
    return d_window + (offset - d_begin);
}

bool MappedFile::blank_after_fault(const void* address)
{
    const bool is_inside = address >= d_window && address < d_window + window_bytes;
    if (is_inside)
        blank(EIO);
    return is_inside;
}

void MappedFile::blank(int error)
{
    d_error = error;
    mmap(d_window, window_bytes, PROT_READ, zeros | MAP_FIXED, -1, 0);
}

} // namespace gr::rff
