#include <gnuradio/rff/pdu.h>

#include <gnuradio/block_registry.h>

#include <boost/thread/thread.hpp>

#include <unordered_map>

namespace gr::rff
{
namespace
{

//! pmt::intern takes a global lock; `literal` must be a string literal.
const pmt::pmt_t& key(const char* literal)
{
    thread_local std::unordered_map<const char*, pmt::pmt_t> keys;
    pmt::pmt_t& symbol = keys[literal];
    if (!symbol)
        symbol = pmt::intern(literal);
    return symbol;
}

pmt::pmt_t pack(bool value) { return pmt::from_bool(value); }
pmt::pmt_t pack(int value) { return pmt::from_long(value); }
pmt::pmt_t pack(int64_t value) { return pmt::from_long(value); }
pmt::pmt_t pack(double value) { return pmt::from_double(value); }
pmt::pmt_t pack(const std::vector<float>& values)
{
    return values.empty() ? nullptr : pmt::init_f32vector(values.size(), values);
}
pmt::pmt_t pack(const std::vector<Complex>& values)
{
    return values.empty() ? nullptr : pmt::init_c32vector(values.size(), values);
}

void unpack(const pmt::pmt_t& from, bool& to) { to = pmt::to_bool(from); }
void unpack(const pmt::pmt_t& from, int& to) { to = pmt::to_long(from); }
void unpack(const pmt::pmt_t& from, int64_t& to) { to = pmt::to_long(from); }
void unpack(const pmt::pmt_t& from, double& to) { to = pmt::to_double(from); }
void unpack(const pmt::pmt_t& from, std::vector<float>& to)
{
    size_t size;
    const float* values = pmt::f32vector_elements(from, size);
    to.assign(values, values + size);
}
void unpack(const pmt::pmt_t& from, std::vector<Complex>& to)
{
    size_t size;
    const Complex* values = pmt::c32vector_elements(from, size);
    to.assign(values, values + size);
}

Samples unpack_samples(const pmt::pmt_t& vector)
{
    size_t size;
    const Complex* data = pmt::c32vector_elements(vector, size);
    return {vector, data, int(size)};
}

pmt::pmt_t pack(const Samples& samples)
{
    return pmt::init_c32vector(samples.size, samples.data);
}

struct Handle : pmt::pmt_base {
    explicit Handle(Burst burst) : burst(std::move(burst)) {}
    const Burst burst;
};

template <class Test>
bool all_subscribers(basic_block& block, Test test)
{
    for (pmt::pmt_t rest = block.message_subscribers(key("out")); !pmt::is_null(rest);
         rest = pmt::cdr(rest)) {
        const pmt::pmt_t target = pmt::car(rest);
        if (!test(*global_block_registry.block_lookup(pmt::car(target)),
                  pmt::cdr(target)))
            return false;
    }
    return true;
}

} // namespace

pmt::pmt_t to_pdu(const Burst& burst)
{
    const bool has_samples = burst.samples.data;
    pmt::pmt_t meta = pmt::make_dict();
    const auto add = [&](const char* name, const auto& field) {
        if (const pmt::pmt_t value = pack(field))
            meta = pmt::acons(key(name), value, meta);
    };
    if (has_samples)
        Burst::sample_fields(burst, add);
    Burst::frame_fields(burst, add);
    if (burst.psdu.empty())
        return pmt::cons(meta, pack(burst.samples));
    if (has_samples)
        add("samples", burst.samples);
    return pmt::cons(meta, pmt::init_u8vector(burst.psdu.size(), burst.psdu));
}

const Burst* held_burst(const pmt::pmt_t& message)
{
    const auto* handle = dynamic_cast<const Handle*>(message.get());
    return handle ? &handle->burst : nullptr;
}

void accept_handles(basic_block& block)
{
    block.message_port_register_in(key("rff_handles"));
}

Burst from_pdu(const pmt::pmt_t& pdu)
{
    std::vector<std::pair<pmt::pmt_base*, pmt::pmt_t>> items;
    items.reserve(32);
    for (pmt::pmt_t rest = pmt::car(pdu); !pmt::is_null(rest); rest = pmt::cdr(rest)) {
        const pmt::pmt_t item = pmt::car(rest);
        items.emplace_back(pmt::car(item).get(), pmt::cdr(item));
    }
    const auto find = [&](const char* name) -> const pmt::pmt_t* {
        const pmt::pmt_base* wanted = key(name).get();
        for (const auto& [symbol, value] : items)
            if (symbol == wanted)
                return &value;
        return nullptr;
    };

    Burst burst;
    const auto read = [&](const char* name, auto& field) {
        if (const auto* value = find(name))
            unpack(*value, field);
    };
    Burst::frame_fields(burst, read);
    Burst::sample_fields(burst, read);
    const pmt::pmt_t vector = pmt::cdr(pdu);
    if (!pmt::is_u8vector(vector)) {
        burst.samples = unpack_samples(vector);
        return burst;
    }
    burst.psdu = pmt::u8vector_elements(vector);
    if (const auto* samples = find("samples"))
        burst.samples = unpack_samples(*samples);
    return burst;
}

bool is_status(const pmt::pmt_t& pdu)
{
    return pmt::length(pmt::cdr(pdu)) == 0 &&
           pmt::dict_has_key(pmt::car(pdu), key("counters"));
}

pmt::pmt_t with_counters(const pmt::pmt_t& status, const Counters& counters)
{
    const pmt::pmt_t meta = pmt::car(status);
    pmt::pmt_t all = pmt::dict_ref(meta, key("counters"), pmt::make_dict());
    for (const auto& [name, count] : counters) {
        const pmt::pmt_t symbol = pmt::intern(name);
        const long before = pmt::to_long(pmt::dict_ref(all, symbol, pmt::from_long(0)));
        all = pmt::dict_add(all, symbol, pmt::from_long(before + count));
    }
    return pmt::cons(pmt::dict_add(meta, key("counters"), all), pmt::cdr(status));
}

bool has_room(basic_block& block, size_t most_queued)
{
    return all_subscribers(block, [=](basic_block& reader, const pmt::pmt_t& port) {
        return reader.nmsgs(port) < most_queued;
    });
}

void publish(basic_block& block, Burst burst, size_t most_queued)
{
    const bool ours = all_subscribers(block, [](basic_block& reader, const pmt::pmt_t&) {
        return reader.has_msg_port(key("rff_handles"));
    });
    publish(block, ours ? std::make_shared<Handle>(std::move(burst)) : to_pdu(burst),
            most_queued);
}

void publish(basic_block& block, const pmt::pmt_t& pdu, size_t most_queued)
{
    // Queues do not signal when they shrink. Stopping the flowgraph interrupts the sleep.
    while (!has_room(block, most_queued))
        boost::this_thread::sleep_for(boost::chrono::milliseconds(2));
    block.message_port_pub(key("out"), pdu);
}

} // namespace gr::rff
