#include <gnuradio/rff/outlet.h>

#include <gnuradio/block_detail.h>
#include <gnuradio/block_registry.h>
#include <gnuradio/rff/pdu.h>
#include <gnuradio/sync_block.h>
#include <gnuradio/tagged_stream_block.h>

#include <boost/thread/thread.hpp>

#include <algorithm>
#include <cstdio>

namespace gr::rff
{
namespace
{

// A stock block passes messages on without looking, so the queues behind it are watched
// too. Their limit is loose enough not to act on a chain of our own blocks.
constexpr size_t indirect_queue = 1024;

//! Throws boost::thread_interrupted if the flowgraph is being stopped.
void pause(int milliseconds)
{
    boost::this_thread::sleep_for(boost::chrono::milliseconds(milliseconds));
}

bool has_streams(const gr::block& block)
{
    return block.detail()->ninputs() > 0 || block.detail()->noutputs() > 0;
}

} // namespace

Outlet::Outlet(gr::block& owner, size_t most_queued, const char* port)
    : d_owner(owner), d_most_queued(most_queued), d_port(pmt::mp(port)),
      d_start_port(pmt::mp(std::string("rff_started_") + port)),
      d_all_started(std::make_shared<std::atomic<bool>>())
{
    owner.message_port_register_out(d_port);
    // A thread that the owner starts runs before the readers' are recorded. The scheduler
    // calls no handler until all are.
    owner.message_port_register_in(d_start_port);
    owner.set_msg_handler(d_start_port,
                          [flag = d_all_started](const pmt::pmt_t&) { *flag = true; });
}

void Outlet::reset()
{
    d_readers.reset();
    *d_all_started = false;
    d_owner._post(d_start_port, pmt::PMT_T);
}

std::vector<Outlet::Reader>& Outlet::readers()
{
    if (!d_readers) {
        d_readers.emplace();
        add_readers(d_owner, d_port);
    }
    return *d_readers;
}

void Outlet::add_readers(gr::basic_block& writer, const pmt::pmt_t& port)
{
    for (pmt::pmt_t rest = writer.message_subscribers(port); !pmt::is_null(rest);
         rest = pmt::cdr(rest)) {
        const auto block =
            cast_to_block_sptr(global_block_registry.block_lookup(pmt::caar(rest)));
        const pmt::pmt_t input = pmt::cdar(rest);
        const bool is_direct = &writer == &d_owner;
        const auto listed =
            std::find_if(d_readers->begin(), d_readers->end(), [&](const Reader& reader) {
                return reader.block.lock() == block && reader.port == input;
            });
        if (listed != d_readers->end())
            listed->is_direct |= is_direct;
        if (listed != d_readers->end() || block.get() == &d_owner)
            continue;
        const bool is_stream_block = dynamic_cast<sync_block*>(block.get()) ||
                                     dynamic_cast<tagged_stream_block*>(block.get());
        const bool takes_handles = block->has_msg_port(pmt::mp(handles_port));
        d_readers->push_back(
            {block, input, is_direct, is_stream_block, takes_handles, {}});
        is_running(d_readers->back());
        const pmt::pmt_t outputs = block->message_ports_out();
        for (size_t i = 0; i < pmt::length(outputs); ++i)
            add_readers(*block, pmt::vector_ref(outputs, i));
    }
}

bool Outlet::is_running(Reader& reader) const
{
    // A thread's CPU clock can be read for exactly as long as the thread lives.
    const auto block = reader.block.lock();
    if (!block || reader.has_ended)
        return false;
    if (!reader.thread_clock) {
        if (!*d_all_started || !block->detail() || !block->detail()->threaded)
            return true;
        clockid_t clock;
        if (block->finished() || pthread_getcpuclockid(block->detail()->thread, &clock))
            return false;
        reader.thread_clock = clock;
    }
    timespec unused;
    return clock_gettime(*reader.thread_clock, &unused) == 0;
}

bool Outlet::is_connected() { return !readers().empty(); }

bool Outlet::takes_handles()
{
    const auto is_direct = [](const Reader& reader) { return reader.is_direct; };
    return std::count_if(readers().begin(), readers().end(), is_direct) == 1 &&
           readers().front().takes_handles;
}

bool Outlet::has_room()
{
    for (Reader& reader : readers()) {
        const auto block = reader.block.lock();
        const size_t most_queued = reader.is_direct ? d_most_queued : indirect_queue;
        if (!block || block->nmsgs(reader.port) < most_queued)
            continue;
        if (is_running(reader))
            return false;
        while (block->delete_head_nowait(reader.port)) // nobody will ever read them
            ;
    }
    return true;
}

void Outlet::post(const pmt::pmt_t& message)
{
    for (const Reader& reader : readers()) {
        const auto block = reader.is_direct ? reader.block.lock() : nullptr;
        if (block && !(reader.is_stream_block && has_no_data(message)))
            block->_post(reader.port, message);
    }
}

void Outlet::publish(const pmt::pmt_t& message)
{
    while (!has_room()) // queues do not signal when they shrink
        pause(2);
    post(message);
}

const std::string& Outlet::failed_block()
{
    for (Reader& reader : readers()) {
        const auto block = reader.block.lock();
        if (!block || reader.has_ended || is_running(reader))
            continue;
        reader.has_ended = true;
        // A block may read "done" before its last message, and then fail on that one
        // without having told its readers. Telling them twice does no harm.
        if (block->finished() && reader.thread_clock)
            block->notify_msg_neighbors();
        if (block->finished() || (has_streams(*block) && block->detail()->done()))
            continue;
        // Stopping the flowgraph ends threads too, and reaches this one a moment later.
        pause(100);
        d_failed_block = block->name();
        std::fprintf(stderr, "the block %s has failed, so the flowgraph ends\n",
                     d_failed_block.c_str());
        block->notify_msg_neighbors();
    }
    return d_failed_block;
}

bool Outlet::readers_have_ended()
{
    const auto will_end = [](const Reader& reader) {
        const auto block = reader.block.lock();
        return block && !reader.has_ended && !has_streams(*block);
    };
    failed_block();
    return std::none_of(readers().begin(), readers().end(), will_end);
}

} // namespace gr::rff
