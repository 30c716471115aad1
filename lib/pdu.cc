#include <gnuradio/rff/pdu.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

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
pmt::pmt_t pack(const std::optional<double>& value)
{
    return value ? pack(*value) : nullptr;
}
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
void unpack(const pmt::pmt_t& from, std::optional<double>& to)
{
    to = pmt::to_double(from);
}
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

} // namespace

pmt::pmt_t to_pdu(const Burst& burst, const Received& origin)
{
    pmt::pmt_t meta = origin.user_keys;
    const auto add = [&](const char* name, const auto& field) {
        if (const pmt::pmt_t value = pack(field))
            meta = pmt::acons(key(name), value, meta);
    };
    pmt::pmt_t samples;
    if (burst.samples.data) {
        Burst::sample_fields(burst, add);
        samples = burst.samples.data == origin.burst.samples.data
                      ? origin.sample_vector
                      : pmt::init_c32vector(burst.samples.size, burst.samples.data);
    }
    Burst::frame_fields(burst, add);
    if (burst.psdu.empty() && burst.fragment.empty())
        return pmt::cons(pmt::acons(key("event"), key("burst"), meta),
                         samples ? samples : pmt::make_c32vector(0, 0));
    if (samples)
        meta = pmt::acons(key("samples"), samples, meta);
    return pmt::cons(pmt::acons(key("event"), key("frame"), meta),
                     pmt::init_u8vector(burst.psdu.size(), burst.psdu));
}

Received from_pdu(const pmt::pmt_t& pdu)
{
    std::vector<std::pair<pmt::pmt_t, pmt::pmt_t>> items;
    items.reserve(32);
    for (pmt::pmt_t rest = pmt::car(pdu); !pmt::is_null(rest); rest = pmt::cdr(rest)) {
        const pmt::pmt_t item = pmt::car(rest);
        items.emplace_back(pmt::car(item), pmt::cdr(item));
    }
    const auto take = [&](const char* name) -> pmt::pmt_t {
        const pmt::pmt_t& wanted = key(name);
        const auto found =
            std::find_if(items.begin(), items.end(),
                         [&](const auto& item) { return item.first == wanted; });
        return found == items.end() ? nullptr : std::exchange(found->second, nullptr);
    };

    Received received;
    Burst& burst = received.burst;
    const auto read = [&](const char* name, auto& field) {
        if (const pmt::pmt_t value = take(name))
            unpack(value, field);
    };
    Burst::frame_fields(burst, read);
    Burst::sample_fields(burst, read);
    take("event");
    received.sample_vector = pmt::cdr(pdu);
    if (pmt::is_u8vector(received.sample_vector)) {
        burst.psdu = pmt::u8vector_elements(received.sample_vector);
        received.sample_vector = take("samples");
    }
    if (received.sample_vector)
        burst.samples = unpack_samples(received.sample_vector);
    for (const auto& [name, value] : items)
        if (value)
            received.user_keys = pmt::acons(name, value, received.user_keys);
    return received;
}

bool has_no_data(const pmt::pmt_t& pdu) { return pmt::length(pmt::cdr(pdu)) == 0; }

pmt::pmt_t passed_on(const pmt::pmt_t& meta, const Counters& counters,
                     bool port_has_samples)
{
    const pmt::pmt_t nothing =
        port_has_samples ? pmt::make_c32vector(0, 0) : pmt::make_u8vector(0, 0);
    if (!pmt::dict_has_key(meta, key("counters")))
        return pmt::cons(meta, nothing);
    pmt::pmt_t all = pmt::dict_ref(meta, key("counters"), pmt::make_dict());
    for (const auto& [name, count] : counters) {
        const pmt::pmt_t symbol = pmt::intern(name);
        const long before = pmt::to_long(pmt::dict_ref(all, symbol, pmt::from_long(0)));
        all = pmt::dict_add(all, symbol, pmt::from_long(before + count));
    }
    return pmt::cons(pmt::dict_add(meta, key("counters"), all), nothing);
}

} // namespace gr::rff
