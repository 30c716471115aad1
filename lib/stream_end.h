#pragma once

#include <gnuradio/block.h>
#include <gnuradio/block_detail.h>
#include <gnuradio/buffer_reader.h>

namespace gr::rff
{

//! Whether input 0 has ended. A block must flush in its work: stop() is too late.
inline bool source_done(const block& reader) { return reader.detail()->input(0)->done(); }

//! Whether the `offered` items on input 0 are all that will ever come.
inline bool is_all_input(const block& reader, int offered)
{
    const auto input = reader.detail()->input(0);
    thread::scoped_lock lock(*input->mutex());
    return input->done() && input->items_available() == offered;
}

} // namespace gr::rff
