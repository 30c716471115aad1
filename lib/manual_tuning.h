#pragma once

#include <gnuradio/block.h>
#include <gnuradio/rff/dsp/band_plan.h>

#include <atomic>

namespace gr::rff
{

//! A centre frequency set from another thread, as the "rx_freq" tag that it stands for.
class ManualTuning
{
public:
    //! Throws std::invalid_argument if `plan` cannot be tuned there.
    void request(const BandPlan& plan, double center_hz)
    {
        d_requested_hz = plan.retuned(center_hz).center_hz;
    }

    /*! Adds the tag to `tags`, the stream's own for the window that ends at `window_end`.
     *
     * Samples that already wait in the buffer, up to `buffered_end`, were received at the
     * old frequency. Returns with `tags` in order of offset.
     */
    void add_to(std::vector<tag_t>& tags, uint64_t window_begin, uint64_t window_end,
                uint64_t buffered_end)
    {
        if (const double center_hz = d_requested_hz.exchange(0)) {
            d_tag.offset = buffered_end;
            d_tag.key = pmt::mp("rx_freq");
            d_tag.value = pmt::from_double(center_hz);
        }
        if (d_tag.offset >= window_begin && d_tag.offset < window_end &&
            !pmt::is_null(d_tag.key))
            tags.insert(
                std::lower_bound(tags.begin(), tags.end(), d_tag, tag_t::offset_compare),
                d_tag);
    }

private:
    std::atomic<double> d_requested_hz = 0;
    tag_t d_tag;
};

} // namespace gr::rff
