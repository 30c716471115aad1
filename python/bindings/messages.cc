// PDUs as Python dicts. The pmt module's own conversions take 30 times as long.
#include "messages.h"

#include <unordered_map>

using Complex = std::complex<float>;

namespace
{

/*! Text as PMT symbols, which is what stock blocks print and compare.
 *
 * GNU Radio never frees a symbol, and anyone in radio range can invent addresses. So
 * only the first `most_symbols` distinct texts become symbols (about 30 MB). Later ones
 * travel as a u32vector of code points behind a byte order mark. The GIL guards the
 * tables.
 */
class Texts
{
public:
    pmt::pmt_t to_pmt(py::handle text)
    {
        if (PyObject* place = PyDict_GetItem(d_places.ptr(), text.ptr()))
            return d_symbols[PyLong_AsSize_t(place)];
        if (d_symbols.size() >= most_symbols) {
            const std::u32string points = char32_t(mark) + text.cast<std::u32string>();
            return pmt::init_u32vector(points.size(),
                                       reinterpret_cast<const uint32_t*>(points.data()));
        }
        const auto bytes = text.attr("encode")("utf-8", "replace").cast<std::string>();
        return remember(pmt::intern(bytes), py::str(text));
    }

    py::object from_symbol(const pmt::pmt_t& symbol)
    {
        if (const auto known = d_texts.find(symbol.get()); known != d_texts.end())
            return known->second;
        py::object text =
            py::bytes(pmt::symbol_to_string(symbol)).attr("decode")("utf-8", "replace");
        PyObject* interned = text.release().ptr();
        PyUnicode_InternInPlace(&interned); // attribute look-ups compare addresses first
        text = py::reinterpret_steal<py::object>(interned);
        remember(symbol, text);
        return text;
    }

    static bool is_code_points(const pmt::pmt_t& value)
    {
        return value->is_u32vector() && pmt::length(value) > 0 &&
               pmt::u32vector_ref(value, 0) == mark;
    }

    static py::object from_code_points(const pmt::pmt_t& value)
    {
        const std::vector<uint32_t> points = pmt::u32vector_elements(value);
        return py::bytes(reinterpret_cast<const char*>(points.data()), 4 * points.size())
            .attr("decode")("utf-32", "replace");
    }

private:
    static constexpr size_t most_symbols = 100'000;
    static constexpr uint32_t mark = 0xfeff;

    pmt::pmt_t remember(const pmt::pmt_t& symbol, const py::object& text)
    {
        d_places[text] = d_symbols.size();
        d_symbols.push_back(symbol);
        d_texts[symbol.get()] = text;
        return symbol;
    }

    py::dict d_places; // in d_symbols, by text
    std::vector<pmt::pmt_t> d_symbols;
    std::unordered_map<pmt::pmt_base*, py::object> d_texts;
};

Texts* texts; // never destroyed: it would outlive the interpreter

py::object to_python(const pmt::pmt_t& value);

py::dict to_dict(const pmt::pmt_t& dict)
{
    py::dict fields;
    for (pmt::pmt_t rest = dict; !rest->is_null(); rest = pmt::cdr(rest)) {
        const pmt::pmt_t item = pmt::car(rest), key = pmt::car(item);
        const py::object name =
            key->is_symbol() ? texts->from_symbol(key) : py::str(to_python(key));
        PyDict_SetDefault(fields.ptr(), name.ptr(), to_python(pmt::cdr(item)).ptr());
    }
    return fields;
}

template <class Element>
py::array to_array(const pmt::pmt_t& vector)
{
    size_t byte_count;
    const void* elements = pmt::uniform_vector_elements(vector, byte_count);
    py::array_t<Element> array(byte_count / sizeof(Element));
    std::copy_n(static_cast<const Element*>(elements), array.size(),
                array.mutable_data());
    return array;
}

py::object to_python(const pmt::pmt_t& value)
{
    if (value->is_real())
        return py::float_(pmt::to_double(value));
    if (value->is_bool())
        return py::bool_(value == pmt::PMT_T);
    if (value->is_integer())
        return py::int_(pmt::to_long(value));
    if (value->is_symbol())
        return texts->from_symbol(value);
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
    if (Texts::is_code_points(value))
        return Texts::from_code_points(value);
    if (pmt::is_dict(value))
        return to_dict(value);
    if (value->is_vector()) {
        py::list items;
        for (size_t i = 0; i < pmt::length(value); ++i)
            items.append(to_python(pmt::vector_ref(value, i)));
        return items;
    }
    return py::cast(value); // a type that only users' keys have stays a PMT
}

pmt::pmt_t to_pmt(py::handle value);

pmt::pmt_t from_dict(const py::dict& fields, py::handle skipped_value)
{
    pmt::pmt_t dict = pmt::make_dict();
    for (const auto& [key, value] : fields)
        if (!value.is(skipped_value))
            dict = pmt::acons(to_pmt(key), to_pmt(value), dict);
    return dict;
}

pmt::pmt_t to_pmt(py::handle value)
{
    PyObject* object = value.ptr();
    if (PyUnicode_Check(object))
        return texts->to_pmt(value);
    if (PyFloat_Check(object))
        return pmt::from_double(PyFloat_AS_DOUBLE(object));
    if (PyBool_Check(object))
        return pmt::from_bool(object == Py_True);
    if (PyLong_Check(object)) {
        int overflow;
        const long number = PyLong_AsLongAndOverflow(object, &overflow);
        return overflow ? to_pmt(py::str(value)) : pmt::from_long(number);
    }
    if (value.is_none())
        return pmt::PMT_NIL;
    if (PyBytes_Check(object))
        return pmt::init_u8vector(PyBytes_GET_SIZE(object),
                                  reinterpret_cast<uint8_t*>(PyBytes_AS_STRING(object)));
    if (PyDict_Check(object))
        return from_dict(value.cast<py::dict>(), nullptr);
    if (PyList_Check(object) || PyTuple_Check(object)) {
        const pmt::pmt_t items = pmt::make_vector(py::len(value), pmt::PMT_NIL);
        size_t i = 0;
        for (py::handle item : value)
            pmt::vector_set(items, i++, to_pmt(item));
        return items;
    }
    if (!py::isinstance<py::array>(value))
        return py::hasattr(value, "item")
                   ? to_pmt(value.attr("item")()) // NumPy's scalars
                   : value.cast<pmt::pmt_t>();
    constexpr int flags = py::array::c_style | py::array::forcecast;
    if (py::reinterpret_borrow<py::array>(value).dtype().kind() == 'c') {
        const auto array = value.cast<py::array_t<Complex, flags>>();
        return pmt::init_c32vector(array.size(), array.data());
    }
    const auto array = value.cast<py::array_t<float, flags>>();
    return pmt::init_f32vector(array.size(), array.data());
}

//! Null for a field that a PDU would leave out.
template <class Field>
py::object field_to_python(const Field& field)
{
    if constexpr (std::is_base_of_v<py::object, Field>)
        return field;
    else
        return py::cast(field);
}

py::object field_to_python(const std::optional<double>& field)
{
    return field ? py::cast(*field) : py::object();
}

template <class Element>
py::object field_to_python(const std::vector<Element>& values)
{
    if (values.empty())
        return {};
    if constexpr (std::is_same_v<Element, uint8_t>) {
        return py::bytes(reinterpret_cast<const char*>(values.data()), values.size());
    } else {
        py::array_t<Element> array(values.size());
        std::copy(values.begin(), values.end(), array.mutable_data());
        return std::move(array);
    }
}

const pmt::pmt_t psdu_key = pmt::mp("psdu"), samples_key = pmt::mp("samples");

} // namespace

py::dict pdu_to_dict(const pmt::pmt_t& pdu)
{
    py::dict fields = to_dict(pmt::car(pdu));
    const pmt::pmt_t vector = pmt::cdr(pdu);
    if (pmt::length(vector) > 0)
        fields[texts->from_symbol(vector->is_u8vector() ? psdu_key : samples_key)] =
            to_python(vector);
    return fields;
}

py::dict burst_to_dict(const gr::rff::Burst& burst)
{
    py::dict fields;
    const auto add = [&](const char* literal, const auto& field) {
        static auto& names = *new std::unordered_map<const char*, py::handle>;
        py::handle& name = names[literal];
        name = name ? name : PyUnicode_InternFromString(literal);
        if (const py::object value = field_to_python(field))
            fields[name] = value;
    };
    const bool is_frame = !burst.psdu.empty() || !burst.fragment.empty();
    add("event", std::string(is_frame ? "frame" : "burst"));
    add("psdu", burst.psdu);
    gr::rff::Burst::frame_fields(burst, add);
    if (burst.samples.data) {
        gr::rff::Burst::sample_fields(burst, add);
        add("samples", py::array_t<Complex>(burst.samples.size, burst.samples.data));
    }
    return fields;
}

pmt::pmt_t dict_to_pdu(const py::dict& fields)
{
    // An alert's "samples" is a list of sample numbers, and stays in the metadata.
    for (const pmt::pmt_t& key : {psdu_key, samples_key}) {
        PyObject* data = PyDict_GetItem(fields.ptr(), texts->from_symbol(key).ptr());
        if (data && (PyBytes_Check(data) || py::isinstance<py::array>(data)))
            return pmt::cons(from_dict(fields, data), to_pmt(data));
    }
    return pmt::cons(from_dict(fields, nullptr), pmt::make_u8vector(0, 0));
}

void bind_messages(py::module& module)
{
    texts = new Texts;
    module.def("pdu_to_dict", pdu_to_dict);
    module.def("dict_to_pdu", dict_to_pdu);
}
