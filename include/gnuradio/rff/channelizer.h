#pragma once

#include <gnuradio/block.h>
#include <gnuradio/rff/api.h>

namespace gr::rff
{

/*! Publishes the active stretches of every 802.15.4 channel in a wideband stream.
 *
 * Input 0 is the stream, and input 1 the burst detector's view of it. Without input 1
 * every channel is always open. Times follow the tag "rx_time" and tuning follows
 * "rx_freq". A status PDU goes out twice a second of signal, and at the end.
 *
 * When the next block lags, a `live` channelizer sheds bursts and counts them. Otherwise
 * it waits.
 */
class RFF_API channelizer : virtual public gr::block
{
public:
    using sptr = std::shared_ptr<channelizer>;
    static sptr make(const std::string& sample_format, double sample_rate_hz,
                     double center_hz, bool live = false);
};

} // namespace gr::rff
