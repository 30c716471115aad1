#pragma once

#include <gnuradio/block.h>
#include <gnuradio/rff/dsp/band_plan.h>

#include <tuple>

namespace gr::rff
{

/*! The detecting channelizer, which reads a file itself.
 *
 * Samples that are never looked at are then never copied, and a capture costs no tags.
 */
class RFF_API file_channelizer : virtual public gr::block
{
public:
    using sptr = std::shared_ptr<file_channelizer>;
    //! Its first sample, its time in whole seconds and a fraction, and its centre in Hz.
    using Capture = std::tuple<uint64_t, int64_t, double, double>;

    struct Source {
        int descriptor;
        uint64_t header_bytes, most_samples;
        std::vector<Capture> captures;
        bool paced;  // in real time
        bool repeat; // for ever, with time running on
    };

    static sptr make(const Source& source, const std::string& sample_format,
                     const BandPlan& plan);

    //! Ends the stream here, so that every block drains.
    virtual void finish() = 0;
    //! The name of the downstream block whose failure ended the stream, or "".
    virtual std::string failed_block() const = 0;
    //! Once the stream has ended, the errno of a read that failed; or 0.
    virtual int read_error() const = 0;
    //! When it started, by the monotonic clock.
    virtual double began_s() const = 0;
};

} // namespace gr::rff
