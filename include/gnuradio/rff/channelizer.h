#pragma once

#include <gnuradio/block.h>
#include <gnuradio/rff/dsp/band_plan.h>

namespace gr::rff
{

/*! Publishes the active stretches of every 802.15.4 channel in a wideband stream.
 *
 * Input 0 is the stream, and input 1 the burst detector's view of it. Without input 1
 * every channel is always open. Times follow the tag "rx_time" and tuning follows
 * "rx_freq". A status PDU goes out twice a second of signal, and at the end.
 *
 * When the next block lags, a `live` channelizer sheds bursts and counts them. Otherwise
 * it waits. If a block downstream fails, it ends the stream.
 */
class RFF_API channelizer : virtual public gr::block
{
public:
    using sptr = std::shared_ptr<channelizer>;
    static sptr make(const std::string& sample_format, double sample_rate_hz,
                     double center_hz, bool live = false,
                     const std::vector<int>& channels = {});
    //! With the burst detector in the same thread, and its spectrum on the port
    //! "spectrum". Only the demodulator can read its bursts.
    static sptr make_detecting(const std::string& sample_format, const BandPlan& plan,
                               bool live, double threshold_db);

    //! For a source that does not tag "rx_freq". Applies from the next samples to arrive.
    virtual void set_center_hz(double center_hz) = 0;
    //! The name of the downstream block whose failure ended the stream, or "".
    virtual std::string failed_block() const = 0;
    //! Without input 1: ends the stream here, as though the source had.
    virtual void finish() = 0;
};

} // namespace gr::rff
