#include <gnuradio/rff/file_channelizer.h>

#include "burst_publisher.h"
#include "mapped_file.h"

#include <gnuradio/io_signature.h>

#include <boost/thread/thread.hpp>

#include <atomic>
#include <cerrno>
#include <thread>

namespace gr::rff
{
namespace
{

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

class file_channelizer_impl : public file_channelizer
{
public:
    file_channelizer_impl(const Source& source, SampleFormat format, const BandPlan& plan)
        : block("file_channelizer", io_signature::make(0, 0, 0),
                io_signature::make(0, 0, 0)),
          d_source(source), d_plan(plan), d_sample_bytes(bytes_per_sample(format)),
          d_file(source.descriptor), d_publisher(*this, format, plan, false)
    {
        d_publisher.detect(default_threshold_db);
    }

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
    int read_error() const override
    {
        // A cut within the last page raises no fault, so the size is checked too.
        return samples_in_file() < d_count ? EIO : d_file.error();
    }
    double began_s() const override
    {
        return Seconds(d_began.time_since_epoch()).count();
    }

private:
    void wait_for_next_cell()
    {
        const double rate_hz = d_plan.sample_rate_hz;
        if (d_played + d_plan.cell_samples <= d_due)
            return;
        const Seconds due(d_played / rate_hz + BurstPublisher::live_step_s);
        std::this_thread::sleep_until(d_began + due);
        d_due = Seconds(Clock::now() - d_began).count() * rate_hz;
    }

    int64_t samples_in_file() const
    {
        const uint64_t bytes = std::max(d_file.size_bytes(), d_source.header_bytes);
        return std::min((bytes - d_source.header_bytes) / d_sample_bytes,
                        d_source.most_samples);
    }

    const char* view(int64_t first, int64_t count)
    {
        return d_file.view(d_source.header_bytes + first * d_sample_bytes,
                           count * d_sample_bytes);
    }

    //! The samples within `reach` of where a repeated file's end meets its start.
    void join_ends(int64_t reach)
    {
        for (int64_t sample = -reach, run; sample < reach; sample += run) {
            const int64_t first = (sample % d_count + d_count) % d_count;
            run = std::min({reach, reach - sample, d_count - first});
            const char* bytes = view(first, run);
            d_joint.insert(d_joint.end(), bytes, bytes + run * d_sample_bytes);
        }
    }

    //! With the publisher's history before it.
    const char* next_cell()
    {
        const int64_t history = d_publisher.history(), size = d_plan.cell_samples;
        if (d_joint.empty()) {
            const int64_t before = std::min(d_played, history);
            return view(d_played - before, before + size) + before * d_sample_bytes;
        }
        const int64_t at = d_played % d_count;
        if (at >= history && at + size <= d_count)
            return view(at - history, history + size) + history * d_sample_bytes;
        const int64_t from_joint = at < history ? at : at - d_count;
        return &d_joint[d_joint.size() / 2 + from_joint * d_sample_bytes];
    }

    void mark_captures_before(int64_t end)
    {
        mark_captures_of_pass(end);
        while (d_pass_start + d_count < end) { // a repeated file begins again
            d_pass_start += d_count;
            d_next_capture = 0;
            mark_captures_of_pass(end);
        }
    }

    void mark_captures_of_pass(int64_t end)
    {
        const long double start_s = d_pass_start / (long double)d_plan.sample_rate_hz;
        for (; d_next_capture < d_source.captures.size(); ++d_next_capture) {
            const auto& [sample, whole_s, fraction_s, center_hz] =
                d_source.captures[d_next_capture];
            if (int64_t(sample) >= std::min(d_count, end - d_pass_start))
                return;
            d_publisher.mark(
                {d_pass_start + sample, start_s + whole_s + fraction_s, center_hz});
        }
    }

    //! Under a whole cell at the end of the stream.
    int next_count()
    {
        const int64_t size = d_plan.cell_samples;
        const bool begins_again = !d_joint.empty() && d_played % d_count < size;
        if (d_finish_wanted || (begins_again ? read_error() : d_file.error()))
            return 0;
        if (d_joint.empty() && d_played + size > d_count) {
            d_count = std::max(d_count, samples_in_file()); // it may still be growing
            if (d_source.repeat && d_count > 0 && d_played + size > d_count)
                join_ends(d_publisher.history() + size);
        }
        return d_joint.empty() ? std::min(size, d_count - d_played) : size;
    }

    void play()
    {
        while (!d_publisher.has_ended()) {
            if (d_source.paced)
                wait_for_next_cell();
            const int count = next_count();
            mark_captures_before(d_played + count);
            d_publisher.scan(next_cell(), count);
            d_played += count;
        }
        d_publisher.outlet().end_readers();
        d_failed_block = d_publisher.failed_block();
        _post(pmt::mp("system"), pmt::cons(pmt::mp("done"), pmt::from_long(1)));
    }

    const Source d_source;
    const BandPlan d_plan;
    const int d_sample_bytes;
    MappedFile d_file;
    std::vector<char> d_joint;
    BurstPublisher d_publisher;
    int64_t d_count = 0, d_played = 0, d_due = 0, d_pass_start = 0; // in samples
    size_t d_next_capture = 0;
    Clock::time_point d_began;
    boost::thread d_thread;
    std::atomic<bool> d_finish_wanted = false;
    std::string d_failed_block;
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
