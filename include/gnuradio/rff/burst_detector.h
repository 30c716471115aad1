#pragma once

#include <gnuradio/block.h>
#include <gnuradio/rff/dsp/activity_scanner.h>

namespace gr::rff
{

/*! Watches a wideband stream and tells the channelizer when each channel is active.
 *
 * The output is one Activity for each cell of the BandPlan. Thresholds follow each
 * channel's noise floor; see ActivityScanner. The tag "rx_freq" retunes it. Port "out"
 * offers a coarse spectrum every 4 ms, for displays.
 */
class RFF_API burst_detector : virtual public gr::block
{
public:
    using sptr = std::shared_ptr<burst_detector>;
    static sptr make(const std::string& sample_format, double sample_rate_hz,
                     double center_hz, const std::vector<int>& channels = {},
                     double threshold_db = default_threshold_db);

    //! For a source that does not tag "rx_freq". Applies from the next samples to arrive.
    virtual void set_center_hz(double center_hz) = 0;
    //! Ends the stream here, as though the source had, so that every block drains.
    virtual void finish() = 0;
};

} // namespace gr::rff
