#include <gnuradio/rff/file_channelizer.h>

#include "burst_publisher.h"

#include <gnuradio/io_signature.h>

#include <boost/thread/thread.hpp>

#include <unistd.h>

#include <atomic>
#include <cstring>
#include <thread>

namespace gr::rff
{
namespace
{

constexpr size_t most_read_bytes = 256 << 10, reads_in_buffer = 12;
using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

class file_channelizer_impl : public file_channelizer
{
public:
    file_channelizer_impl(const Source& source, SampleFormat format, const BandPlan& plan)
        : block("file_channelizer", io_signature::make(0, 0, 0),
                io_signature::make(0, 0, 0)),
          d_source(source), d_plan(plan), d_sample_bytes(bytes_per_sample(format)),
          d_publisher(*this, format, plan, false)
    {
        d_source.descriptor = dup(source.descriptor);
        d_publisher.detect(default_threshold_db);
    }

    ~file_channelizer_impl() override { close(d_source.descriptor); }

    bool start() override
    {
        d_publisher.start();
        d_began = Clock::now();
        d_thread = boost::thread([this] { play(); });
        return true;
    }

    bool stop() override
    {
        boost::this_thread::disable_interruption uninterrupted;
        d_finish_wanted = true;
        d_thread.interrupt();
        d_thread.join();
        return true;
    }

    void finish() override { d_finish_wanted = true; }
    std::string failed_block() const override { return d_failed_block; }
    int read_error() const override { return d_read_error; }
    double began_s() const override
    {
        return Seconds(d_began.time_since_epoch()).count();
    }

private:
    size_t samples_due() const
    {
        const double step_s = BurstPublisher::live_step_s,
                     next_s = d_played / d_plan.sample_rate_hz;
        std::this_thread::sleep_until(d_began + Seconds(next_s + step_s));
        return std::max(Seconds(Clock::now() - d_began).count() - next_s, step_s) *
               d_plan.sample_rate_hz;
    }

    //! The bytes read, which are whole samples; 0 at the end.
    size_t read(char* room)
    {
        size_t wanted = std::min(most_read_bytes / d_sample_bytes,
                                 d_source.most_samples - d_position);
        if (d_source.paced)
            wanted = std::min(wanted, samples_due());
        const ssize_t bytes = pread(d_source.descriptor, room, wanted * d_sample_bytes,
                                    d_source.header_bytes + d_position * d_sample_bytes);
        if (bytes < 0) {
            d_read_error = errno;
            return 0;
        }
        const size_t count = bytes / d_sample_bytes, earlier = d_played - d_position;
        if (count == 0 && d_source.repeat && d_position > 0) {
            d_position = d_next_capture = 0;
            return read(room);
        }
        d_position += count;
        d_played += count;
        for (; d_next_capture < d_source.captures.size(); ++d_next_capture) {
            const auto& [sample, whole_s, fraction_s, center_hz] =
                d_source.captures[d_next_capture];
            if (sample >= d_position)
                break;
            const long double earlier_s = earlier / (long double)d_plan.sample_rate_hz;
            d_publisher.mark(
                {earlier + sample, earlier_s + whole_s + fraction_s, center_hz});
        }
        return count * d_sample_bytes;
    }

    void play()
    {
        const ptrdiff_t history_bytes = d_publisher.history() * d_sample_bytes,
                        cell_bytes = d_plan.cell_samples * d_sample_bytes;
        std::vector<char> buffer(history_bytes + reads_in_buffer * most_read_bytes);
        char *const start = &buffer[history_bytes], *cell = start, *end = start;
        for (; !d_publisher.has_ended(); cell += cell_bytes) {
            for (size_t fresh = 1; end - cell < cell_bytes && fresh && !d_finish_wanted;
                 end += fresh) {
                if (end > &buffer[buffer.size() - most_read_bytes]) {
                    std::memmove(buffer.data(), cell - history_bytes,
                                 history_bytes + (end - cell));
                    end -= cell - start;
                    cell = start;
                }
                fresh = read(end);
            }
            d_publisher.scan(cell, std::min(end - cell, cell_bytes) / d_sample_bytes);
        }
        d_publisher.outlet().end_readers();
        d_failed_block = d_publisher.failed_block();
        _post(pmt::mp("system"), pmt::cons(pmt::mp("done"), pmt::from_long(1)));
    }

    Source d_source;
    const BandPlan d_plan;
    const int d_sample_bytes;
    BurstPublisher d_publisher;
    size_t d_position = 0, d_played = 0, d_next_capture = 0;
    Clock::time_point d_began;
    boost::thread d_thread;
    std::atomic<bool> d_finish_wanted = false;
    std::string d_failed_block;
    int d_read_error = 0;
};

} // namespace

file_channelizer::sptr file_channelizer::make(const Source& source,
                                              const std::string& sample_format,
                                              const BandPlan& plan)
{
    return gnuradio::make_block_sptr<file_channelizer_impl>(
        source, parse_format(sample_format), plan);
}

} // namespace gr::rff
