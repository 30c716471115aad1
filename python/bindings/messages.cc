// PDUs as Python dicts. The pmt module's own conversions take 30 times as long.
#include "messages.h"

#include <gnuradio/rff/pdu.h>

#include <boost/thread/thread.hpp>

#include <unordered_map>

using gr::rff::Burst;
using gr::rff::Complex;

namespace
{

//! Both forms of each key, kept for good like PMT symbols. The GIL guards the tables.
class Keys
{
public:
    py::handle text(const pmt::pmt_t& symbol)
    {
        PyObject*& text = d_texts[symbol.get()];
        if (!text) {
            text = PyUnicode_InternFromString(pmt::symbol_to_string(symbol).c_str());
            d_symbols[text] = symbol;
        }
        return text;
    }

    pmt::pmt_t symbol(py::handle key)
    {
        const auto known = d_symbols.find(key.ptr());
        if (known != d_symbols.end())
            return known->second;
        const pmt::pmt_t symbol = pmt::intern(key.cast<std::string>());
        text(symbol);
        return symbol;
    }

private:
    std::unordered_map<pmt::pmt_base*, PyObject*> d_texts;
    std::unordered_map<PyObject*, pmt::pmt_t> d_symbols;
} keys;

py::object to_python(const pmt::pmt_t& value);

py::dict to_dict(const pmt::pmt_t& dict)
{
    py::dict fields;
    for (pmt::pmt_t rest = dict; !pmt::is_null(rest); rest = pmt::cdr(rest)) {
        const pmt::pmt_t item = pmt::car(rest);
        fields[keys.text(pmt::car(item))] = to_python(pmt::cdr(item));
    }
    return fields;
}

template <class Element>
py::array to_array(const pmt::pmt_t& vector)
{
    size_t byte_count;
    const void* elements = pmt::uniform_vector_elements(vector, byte_count);
    return py::array_t<Element>(byte_count / sizeof(Element),
                                static_cast<const Element*>(elements));
}

py::object to_python(const pmt::pmt_t& value)
{
    if (value->is_real())
        return py::float_(pmt::to_double(value));
    if (value->is_bool())
        return py::bool_(pmt::to_bool(value));
    if (value->is_integer())
        return py::int_(pmt::to_long(value));
    if (value->is_symbol())
        return py::str(pmt::symbol_to_string(value));
    if (value->is_null())
        return py::none();
    if (value->is_f32vector())
        return to_array<float>(value);
    if (value->is_c32vector())
        return to_array<Complex>(value);
    if (value->is_u8vector()) {
        size_t size;
        const uint8_t* bytes = pmt::u8vector_elements(value, size);
        return py::bytes(reinterpret_cast<const char*>(bytes), size);
    }
    if (value->is_uint64())
        return py::int_(pmt::to_uint64(value));
    if (pmt::is_dict(value))
        return to_dict(value);
    if (value->is_vector()) {
        py::list items;
        for (size_t i = 0; i < pmt::length(value); ++i)
            items.append(to_python(pmt::vector_ref(value, i)));
        return items;
    }
    // Text that senders can vary must not become a symbol, which is never freed.
    if (value->is_s8vector()) {
        size_t size;
        const int8_t* text = pmt::s8vector_elements(value, size);
        return py::str(reinterpret_cast<const char*>(text), size);
    }
    throw std::invalid_argument("a PDU field has an unknown type");
}

pmt::pmt_t to_pmt(py::handle value);

pmt::pmt_t from_dict(const py::dict& fields, const pmt::pmt_t& skipped_key)
{
    pmt::pmt_t dict = pmt::make_dict();
    for (const auto& [key, value] : fields)
        if (const pmt::pmt_t symbol = keys.symbol(key); symbol != skipped_key)
            dict = pmt::acons(symbol, to_pmt(value), dict);
    return dict;
}

pmt::pmt_t to_pmt(py::handle value)
{
    PyObject* object = value.ptr();
    if (PyFloat_Check(object))
        return pmt::from_double(PyFloat_AS_DOUBLE(object));
    if (PyBool_Check(object))
        return pmt::from_bool(object == Py_True);
    if (PyLong_Check(object))
        return pmt::from_long(value.cast<long>());
    if (value.is_none())
        return pmt::PMT_NIL;
    if (PyUnicode_Check(object)) {
        const auto text = value.cast<std::string_view>();
        return pmt::init_s8vector(text.size(),
                                  reinterpret_cast<const int8_t*>(text.data()));
    }
    if (PyBytes_Check(object))
        return pmt::init_u8vector(PyBytes_GET_SIZE(object),
                                  reinterpret_cast<uint8_t*>(PyBytes_AS_STRING(object)));
    if (PyDict_Check(object))
        return from_dict(value.cast<py::dict>(), nullptr);
    if (PyList_Check(object)) {
        const pmt::pmt_t items = pmt::make_vector(py::len(value), pmt::PMT_NIL);
        size_t i = 0;
        for (py::handle item : value)
            pmt::vector_set(items, i++, to_pmt(item));
        return items;
    }
    constexpr int flags = py::array::c_style | py::array::forcecast;
    if (value.cast<py::array>().dtype().kind() == 'c') {
        const auto array = value.cast<py::array_t<Complex, flags>>();
        return pmt::init_c32vector(array.size(), array.data());
    }
    const auto array = value.cast<py::array_t<float, flags>>();
    return pmt::init_f32vector(array.size(), array.data());
}

const pmt::pmt_t psdu_key = pmt::mp("psdu"), samples_key = pmt::mp("samples");

//! `first` and what waits behind it on port "in"; None stands for a malformed PDU.
//! NIL only wakes the block, and is left out.
py::list take_batch(gr::basic_block& block, pmt::pmt_t first, size_t most)
{
    static const pmt::pmt_t in = pmt::mp("in");
    py::list batch;
    for (pmt::pmt_t pdu = first; pdu;
         pdu = batch.size() < most ? block.delete_head_nowait(in) : nullptr) {
        if (pmt::is_null(pdu))
            continue;
        try {
            batch.append(pdu_to_dict(pdu));
        } catch (const std::logic_error&) {
            batch.append(py::none());
        }
    }
    return batch;
}

std::vector<std::string> subscribers(gr::basic_block& block)
{
    static const pmt::pmt_t out = pmt::mp("out");
    std::vector<std::string> names;
    for (pmt::pmt_t rest = block.message_subscribers(out); !pmt::is_null(rest);
         rest = pmt::cdr(rest))
        names.push_back(pmt::symbol_to_string(pmt::caar(rest)));
    return names;
}

//! Publishes on port "out", unless the subscribers have no room.
bool try_publish(gr::basic_block& block, const py::list& batch)
{
    static const pmt::pmt_t out = pmt::mp("out");
    if (!gr::rff::has_room(block))
        return false;
    for (py::handle fields : batch)
        block.message_port_pub(out, dict_to_pdu(fields.cast<py::dict>()));
    return true;
}

} // namespace

py::dict burst_to_dict(const Burst& burst)
{
    static std::unordered_map<const char*, PyObject*> texts;
    py::dict fields;
    const auto add = [&](const char* name, const auto& field) {
        PyObject*& key = texts[name];
        key = key ? key : PyUnicode_InternFromString(name);
        using Field = std::decay_t<decltype(field)>;
        if constexpr (std::is_arithmetic_v<Field> || std::is_base_of_v<py::object, Field>)
            fields[py::handle(key)] = field;
        else if (!field.empty())
            fields[py::handle(key)] =
                py::array_t<typename Field::value_type>(field.size(), field.data());
    };
    Burst::frame_fields(burst, add);
    if (!burst.psdu.empty())
        add("psdu", py::bytes(reinterpret_cast<const char*>(burst.psdu.data()),
                              burst.psdu.size()));
    if (burst.samples.data) {
        Burst::sample_fields(burst, add);
        add("samples", py::array_t<Complex>(burst.samples.size, burst.samples.data));
    }
    return fields;
}

py::dict pdu_to_dict(const pmt::pmt_t& pdu)
{
    if (const Burst* burst = gr::rff::held_burst(pdu))
        return burst_to_dict(*burst);
    py::dict fields = to_dict(pmt::car(pdu));
    const pmt::pmt_t vector = pmt::cdr(pdu);
    if (pmt::length(vector) > 0)
        fields[keys.text(vector->is_u8vector() ? psdu_key : samples_key)] =
            to_python(vector);
    return fields;
}

pmt::pmt_t dict_to_pdu(const py::dict& fields)
{
    for (const pmt::pmt_t& key : {psdu_key, samples_key})
        if (PyObject* vector = PyDict_GetItem(fields.ptr(), keys.text(key).ptr()))
            return pmt::cons(from_dict(fields, key), to_pmt(vector));
    return pmt::cons(from_dict(fields, nullptr), pmt::make_u8vector(0, 0));
}

void bind_messages(py::module& module)
{
    module.def("pdu_to_dict", pdu_to_dict);
    module.def("dict_to_pdu", dict_to_pdu);
    module.def("take_batch", take_batch);
    module.def("accept_handles", gr::rff::accept_handles);
    module.def("subscribers", subscribers);
    module.def("try_publish", try_publish);
    module.def("is_stopping", boost::this_thread::interruption_requested,
               "Whether the flowgraph has told the calling block's thread to stop.");
}
