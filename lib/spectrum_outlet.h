#pragma once

#include <gnuradio/rff/dsp/activity_scanner.h>
#include <gnuradio/rff/outlet.h>

namespace gr::rff
{

//! Offers a coarse spectrum every 4 ms. A display that lags misses rows; it never holds
//! up the receiver.
class SpectrumOutlet
{
public:
    SpectrumOutlet(gr::block& owner, const char* port, const BandPlan& plan)
        : d_outlet(owner, frame_queue, port), d_row_cells(plan.cells(4e-3))
    {
    }

    void reset() { d_outlet.reset(); }

    void after_cell(ActivityScanner& scanner)
    {
        if (++d_cells_in_row < d_row_cells)
            return;
        d_cells_in_row = 0;
        if (!d_outlet.is_connected() || !d_outlet.has_room())
            return;
        const std::vector<float> row = scanner.take_spectrum();
        pmt::pmt_t meta =
            pmt::dict_add(pmt::make_dict(), pmt::mp("event"), pmt::mp("spectrum"));
        meta = pmt::dict_add(meta, pmt::mp("center_hz"),
                             pmt::from_double(scanner.plan().center_hz));
        d_outlet.post(pmt::cons(meta, pmt::init_f32vector(row.size(), row)));
    }

private:
    Outlet d_outlet;
    const int d_row_cells;
    int d_cells_in_row = 0;
};

} // namespace gr::rff
