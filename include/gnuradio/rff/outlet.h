#pragma once

#include <gnuradio/block.h>
#include <gnuradio/rff/api.h>

#include <atomic>
#include <ctime>
#include <optional>

namespace gr::rff
{

//! Queue limits, in messages. Bursts are large, and a short queue stays in the cache.
constexpr size_t frame_queue = 192, burst_queue = 32;

//! A block with an input port of this name takes handles, beside PDUs, on its port "in".
constexpr char handles_port[] = "rff_handles";

/*! A block's message port "out", with the flow control that GNU Radio's ports lack.
 *
 * GNU Radio's message queues have no limit, and an exception in a handler ends only that
 * block's thread, so the rest of the flowgraph waits for ever. An Outlet watches every
 * block downstream of the port, stock and users' blocks included: it holds the owner
 * back while a queue is full, and notices a block whose thread has died.
 *
 * All that gr-rff assumes of the scheduler's message passing is in this class.
 */
class RFF_API Outlet
{
public:
    explicit Outlet(gr::block& owner, size_t most_queued = frame_queue,
                    const char* port = "out");

    //! Call from the owner's start(): a restarted flowgraph has new threads and wiring.
    void reset();
    bool is_connected();
    //! Whether the only reader is one of this module's blocks, which need no PDU.
    bool takes_handles();
    bool has_room();
    //! Publishes at once. A PDU with an empty vector skips the stream blocks among the
    //! readers, such as the QT sinks: they use only the vector, and would plot nothing.
    void post(const pmt::pmt_t& message);
    //! Waits for room first. Stopping the flowgraph interrupts the wait.
    void publish(const pmt::pmt_t& message);

    //! Tells the next blocks that no more will come, as GNU Radio does when a block ends.
    void end_readers() { d_owner.notify_msg_neighbors(); }

    /*! The name of a downstream block that has died of an exception, or "".
     *
     * The block at the head of a chain polls this, and ends its stream if there is one.
     */
    const std::string& failed_block();
    //! The head polls this after its last message, so that a late failure is noticed too.
    bool readers_have_ended();

private:
    struct Reader {
        std::weak_ptr<gr::block> block;
        pmt::pmt_t port;
        bool is_direct, is_stream_block, takes_handles;
        std::optional<clockid_t> thread_clock;
        bool has_ended = false;
    };

    std::vector<Reader>& readers();
    void add_readers(gr::basic_block& writer, const pmt::pmt_t& port);
    bool is_running(Reader& reader) const;

    gr::block& d_owner;
    const size_t d_most_queued;
    const pmt::pmt_t d_port, d_start_port;
    const std::shared_ptr<std::atomic<bool>> d_all_started;
    std::optional<std::vector<Reader>> d_readers;
    std::string d_failed_block;
};

} // namespace gr::rff
