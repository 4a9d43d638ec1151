#include "python/native/arrays.hpp"

#include <algorithm>
#include <array>
#include <ktune/argument.hpp>
#include <ktune/error.hpp>
#include <vector>

#include "python/native/marks.hpp"
#include "python/native/memory.hpp"
#include "python/native/options.hpp"

namespace ktune::python {
namespace {

/// What was worked out for the last few objects. It owns them, so no address is used twice.
template <class T>
class Recent {
 public:
  template <class Make>
  T get(PyObject* key, const Make& make) {
    for (const auto& [known, value] : entries_) {
      if (known == key) return value;
    }
    const T value = make();
    auto& entry = entries_[next_++ % entries_.size()];
    Py_XDECREF(std::exchange(entry, {Py_NewRef(key), value}).first);
    return value;
  }

 private:
  std::array<std::pair<PyObject*, T>, 24> entries_{};
  std::size_t next_ = 0;
};

struct Names {
  PyObject* c_contiguous = PyUnicode_InternFromString("_c_contiguous");
  PyObject* data = PyUnicode_InternFromString("data");
  PyObject* data_ptr = PyUnicode_InternFromString("data_ptr");
  PyObject* device_id = PyUnicode_InternFromString("device_id");
  PyObject* dtype = PyUnicode_InternFromString("dtype");
  PyObject* get_device = PyUnicode_InternFromString("get_device");
  PyObject* is_contiguous = PyUnicode_InternFromString("is_contiguous");
  PyObject* is_cuda = PyUnicode_InternFromString("is_cuda");
  PyObject* is_neg = PyUnicode_InternFromString("is_neg");
  PyObject* numel = PyUnicode_InternFromString("numel");
  PyObject* ptr = PyUnicode_InternFromString("ptr");
  PyObject* shape = PyUnicode_InternFromString("shape");
  PyObject* storage_offset = PyUnicode_InternFromString("storage_offset");
  PyObject* size = PyUnicode_InternFromString("size");
};

const Names& names() {
  static const Names interned;
  return interned;
}

nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

nb::object get(nb::handle owner, PyObject* name) {
  return checked(PyObject_GetAttr(owner.ptr(), name));
}

nb::object call(nb::handle owner, PyObject* name) {
  return checked(PyObject_CallMethodNoArgs(owner.ptr(), name));
}

long number(nb::handle value) {
  const long whole = PyLong_AsLong(value.ptr());
  if (whole == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return whole;
}

void* address(nb::handle value) {
  void* pointer = PyLong_AsVoidPtr(value.ptr());
  if (pointer == nullptr && PyErr_Occurred() != nullptr) throw nb::python_error();
  return pointer;
}

/// Sets its length, from strides that count `unit` bytes each.
template <class Number>
void measure(Array& array, int axes, const Number* shape, const Number* strides,
             std::int64_t unit) {
  const std::int64_t size = array.element.type.size;
  std::int64_t packed = size;
  std::int64_t span = size;
  bool runs_backwards = false;
  for (int axis = axes - 1; axis >= 0; --axis) {
    const std::int64_t stride = strides == nullptr ? packed : strides[axis] * unit;
    if (shape[axis] > 1) {
      array.is_strided = array.is_strided || stride != packed;
      runs_backwards = runs_backwards || stride < 0;
      span += (shape[axis] - 1) * stride;
    }
    packed *= shape[axis];
  }
  array.is_strided = array.is_strided && packed != 0;
  if (array.is_strided && runs_backwards)
    throw Unsuitable{"an array with a negative stride; make a copy that is C-contiguous"};
  array.bytes = static_cast<std::size_t>(array.is_strided ? span : packed);
  array.row = axes > 1 ? shape[axes - 1] : 0;
}

/// The same for an array that says that it is not contiguous, and has no quicker way to tell more.
void measure_strided(Array& array, nb::handle value) {
  const nb::object found = from_package("_arrays", "shape_and_strides")(value);
  std::array<std::vector<std::int64_t>, 2> lists;
  for (std::size_t i = 0; i < lists.size(); ++i) {
    for (const nb::handle each : found[i]) lists.at(i).push_back(number(each));
  }
  measure(array, static_cast<int>(lists[0].size()), lists[0].data(), lists[1].data(), 1);
}

Space space_named(std::string_view name) {
  if (name == "host") return Space::host;
  if (name == "cuda") return Space::cuda;
  if (name == "opencl") return Space::opencl;
  return name == "hip" ? Space::hip : Space::other;
}

bool is_complex(const Type& type) {
  return type.scalar != Scalar::other && type.size != bytes_in(type.scalar);
}

Array describe_cupy(PyObject* value, const Family& family) {
  const Names& name = names();
  const Element element = element_of(get(value, name.dtype).ptr());
  const nb::object memory = get(value, name.data);
  Array array{address(get(memory, name.ptr)),
              static_cast<std::size_t>(number(get(value, name.size))) * element.type.size, element,
              family.space, number(get(memory, name.device_id))};
  if (!get(value, name.c_contiguous).is(Py_True)) measure_strided(array, value);
  return array;
}

Element element_in(const DlTensor& tensor) {
  static constinit std::vector<std::pair<std::uint32_t, Element>> known;
  const std::uint32_t key = tensor.code | tensor.bits << 8U | std::uint32_t{tensor.lanes} << 16U;
  for (const auto& [each, element] : known) {
    if (each == key) return element;
  }
  const Element element = to_element(
      from_package("_elements", "element_of_dlpack")(tensor.code, tensor.bits, tensor.lanes));
  known.emplace_back(key, element);
  return element;
}

Array describe_tensor(const DlTensor& tensor, Space space) {
  Array array{tensor.data == nullptr ? nullptr : tensor.data + tensor.offset, 0, element_in(tensor),
              space, tensor.device_index};
  measure(array, tensor.dimensions, tensor.shape, tensor.strides, array.element.type.size);
  return array;
}

/// With no call of Python's. Empty for a tensor that this way does not serve.
std::optional<Array> describe_by_exchange(PyObject* value, const Family& family) {
  DlTensor tensor{};
  if (family.exchange->describe(value, &tensor) != 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  if (tensor.bits < 8) return std::nullopt;
  if (tensor.device_type == dl_cpu) return describe_tensor(tensor, Space::host);
  if (tensor.device_type != dl_cuda && tensor.device_type != dl_rocm) return std::nullopt;
  return describe_tensor(tensor, family.space);
}

Array describe_by_methods(nb::handle tensor, const Family& family) {
  const Names& name = names();
  const Element element = element_of(get(tensor, name.dtype).ptr());
  Array array{address(call(tensor, name.data_ptr)),
              static_cast<std::size_t>(number(call(tensor, name.numel))) * element.type.size,
              element};
  if (!call(tensor, name.is_contiguous).is(Py_True)) measure_strided(array, tensor);
  if (get(tensor, name.is_cuda).is(Py_True)) {
    array.space = family.space;
    array.index = number(call(tensor, name.get_device));
  } else if (!tensor.attr("is_cpu").is(Py_True)) {
    array.space = Space::other;
  }
  return array;
}

Array describe_torch(PyObject* value, const Family& family) {
  const nb::handle tensor(value);
  const std::optional<Array> quick =
      family.exchange == nullptr ? std::nullopt : describe_by_exchange(value, family);
  Array array = quick ? *quick : describe_by_methods(tensor, family);
  if (is_complex(array.element.type) && tensor.attr("is_conj")().is(Py_True))
    throw Unsuitable{"a tensor whose conjugation is pending; call resolve_conj()"};
  // Only the imaginary parts of such a tensor have this, and those lie apart.
  if ((array.is_strided || array.bytes == array.element.type.size) &&
      call(tensor, names().is_neg).is(Py_True))
    throw Unsuitable{"a tensor whose negation is pending; call resolve_neg()"};
  // A view of a tensor with no memory gives its offset for an address.
  const auto place = reinterpret_cast<std::uintptr_t>(array.data);
  if (family.may_be_wrapper || place <= UINT32_MAX) {
    const nb::object offset = nb::getattr(tensor, names().storage_offset, nb::none());
    if (!offset.is_none() &&
        static_cast<std::uintptr_t>(number(offset())) * array.element.type.size == place)
      array.data = nullptr;
  }
  return array;
}

Array describe_interface(PyObject* value) {
  const nb::object facts = from_package("_arrays", "read_cuda_interface")(nb::handle(value));
  Array array{
      address(facts.attr("address")),    nb::cast<std::size_t>(facts.attr("bytes")),
      to_element(facts.attr("element")), space_named(read_text(facts.attr("space"), "space")),
      number(facts.attr("gpu")),         facts.attr("read_only").is(Py_True)};
  array.row = nb::cast<std::size_t>(facts.attr("row"));
  if (!facts.attr("contiguous").is(Py_True)) measure_strided(array, value);
  if (const nb::object stream = facts.attr("stream"); !stream.is_none())
    array.stream = address(stream);
  return array;
}

const DlExchange* exchange_in(nb::handle capsule) {
  constexpr const char* name = "dlpack_exchange_api";
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return nullptr;
  const auto* exchange = static_cast<DlExchange*>(PyCapsule_GetPointer(capsule.ptr(), name));
  return exchange->major_version == 1 && exchange->describe != nullptr ? exchange : nullptr;
}

Family read_family(const nb::object& found) {
  constexpr std::array<std::string_view, 6> kinds{"other", "numpy",   "cupy",
                                                  "torch", "address", "pyopencl"};
  const auto for_ever = [&](const char* name) {
    nb::object value = found.attr(name);
    return value.is_none() ? nullptr : value.release().ptr();
  };
  const nb::object element = found.attr("element");
  return {static_cast<Family::Kind>(
              std::ranges::find(kinds, read_text(found.attr("kind"), "kind")) - kinds.begin()),
          space_named(read_text(found.attr("space"), "space")),
          found.attr("may_be_wrapper").is(Py_True),
          found.attr("is_mapping").is(Py_True),
          element.is_none() ? Element() : to_element(element),
          for_ever("current_stream"),
          for_ever("note_writes"),
          exchange_in(found.attr("exchange")),
          for_ever("field_names")};
}

}  // namespace

Space space_of(const Device& device) { return space_named(device.info().backend); }

const Py_buffer& Lease::take(PyObject* exporter) {
  if (PyObject_GetBuffer(exporter, &view_, PyBUF_STRIDES) != 0) throw nb::python_error();
  return view_;
}

Family family_of(PyObject* value) {
  static constinit Recent<Family> families;
  const nb::handle type = nb::handle(value).type();
  return families.get(type.ptr(), [&] {
    if (nb::isinstance<TypedMemory>(value)) return Family{Family::Kind::memory};
    if (nb::isinstance<Marked>(value)) return Family{Family::Kind::marked};
    return read_family(from_package("_arrays", "family_of")(type));
  });
}

Element element_of(PyObject* dtype) {
  static constinit Recent<Element> elements;
  return elements.get(dtype, [&] {
    return to_element(from_package("_elements", "element_of")(nb::handle(dtype)));
  });
}

Array describe_buffer(PyObject* value, const Family& family, Lease& lease) {
  Array array{.element = family.element};
  if (family.kind == Family::Kind::numpy) {
    array.element = element_of(get(value, names().dtype).ptr());
  } else if (array.element.details == nullptr) {
    array.element = to_element(from_package("_elements", "element_of_buffer")(nb::handle(value)));
  }
  const Py_buffer& view = lease.take(value);
  array.data = view.buf;
  array.bytes = static_cast<std::size_t>(view.len);
  array.read_only = view.readonly != 0;
  array.row = view.ndim > 1 ? view.shape[view.ndim - 1] : 0;
  if (PyBuffer_IsContiguous(&view, 'C') == 0)
    measure(array, view.ndim, view.shape, view.strides, 1);
  return array;
}

std::optional<Array> describe_array(PyObject* value, const Family& family, Lease& lease) {
  if (family.kind == Family::Kind::cupy) return describe_cupy(value, family);
  if (family.kind == Family::Kind::torch) return describe_torch(value, family);
  if (family.kind == Family::Kind::numpy || family.element.details != nullptr)
    return describe_buffer(value, family, lease);
  if (nb::hasattr(value, "__cuda_array_interface__")) return describe_interface(value);
  if (nb::hasattr(value, "__dlpack__")) return std::nullopt;
  if (PyObject_CheckBuffer(value) == 0)
    throw Unsuitable{"a value of type " + type_name(value) + ", which is not an array"};
  return describe_buffer(value, family, lease);
}

OpenclArray describe_pyopencl(PyObject* value) {
  const nb::object facts = from_package("_opencl", "describe")(nb::handle(value));
  const auto size = [&](const char* name) { return nb::cast<std::size_t>(facts.attr(name)); };
  Array array{.data = address(facts.attr("handle")),
              .bytes = size("bytes"),
              .space = Space::opencl,
              .read_only = facts.attr("read_only").is(Py_True),
              .row = size("row")};
  if (const nb::object dtype = facts.attr("dtype"); !dtype.is_none())
    array.element = element_of(dtype.ptr());
  if (!facts.attr("contiguous").is(Py_True)) measure_strided(array, value);
  if (void* queue = address(facts.attr("queue"))) array.stream = queue;
  return {array, size("whole_bytes"), size("offset"), address(facts.attr("context"))};
}

Array describe_on_host(PyObject* value, const Family& family, Lease& lease) {
  const std::optional<Array> described =
      family.kind != Family::Kind::cupy && PyObject_CheckBuffer(value) != 0
          ? describe_buffer(value, family, lease)
          : describe_array(value, family, lease);
  const Array array = described ? *described : describe_dlpack(value, nullptr, lease);
  require_contiguous(array);
  if (array.space != Space::host || (array.data == nullptr && array.bytes != 0))
    throw Unsuitable{"an array that is not in the host's memory"};
  return array;
}

Array describe_dlpack(PyObject* value, void* stream, Lease& lease) {
  const nb::object exported = from_package("_arrays", "export_dlpack")(
      nb::handle(value), reinterpret_cast<std::uintptr_t>(stream));
  const nb::object capsule = exported[0];
  // A capsule that nobody renames frees its tensor when it goes.
  lease.keep(capsule);
  bool read_only = false;
  const DlTensor* tensor = nullptr;
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned") != 0) {
    const auto* held =
        static_cast<DlVersioned*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor_versioned"));
    if (held->major_version != 1) throw Unsuitable{"an array of an unknown version of DLPack"};
    read_only = (held->flags & dl_read_only_or_copied) != 0;
    tensor = &held->tensor;
  } else {
    tensor = static_cast<DlTensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor"));
    if (tensor == nullptr) throw nb::python_error();
  }
  Array array = describe_tensor(*tensor, space_named(read_text(exported[1], "space")));
  array.read_only = read_only;
  return array;
}

void require_contiguous(const Array& array) {
  if (array.is_strided) throw Unsuitable{"an array that is not C-contiguous; make a copy that is"};
}

void check_elements(const Expected& expected, const Array& array, PyObject* value) {
  if (!expected.check(array.element) || array.bytes == Argument::unknown_length) return;
  std::size_t row = array.row;
  if (row == Array::unknown_row) {
    const nb::object shape = nb::getattr(value, names().shape, nb::tuple());
    const std::size_t axes = nb::len(shape);
    row = axes > 1 ? number(shape[axes - 1]) : 0;
  }
  expected.check_shape(array.element, array.bytes, row);
}

void note_writes(PyObject* note, std::span<PyObject* const> arrays) {
  const nb::object all = checked(PyTuple_New(std::ssize(arrays)));
  for (Py_ssize_t i = 0; i < std::ssize(arrays); ++i)
    PyTuple_SET_ITEM(all.ptr(), i, Py_NewRef(arrays[i]));
  checked(PyObject_CallOneArg(note, all.ptr()));
}

void* current_stream(const Family& family, long index) {
  if (family.exchange != nullptr) {
    void* stream = nullptr;
    if (family.exchange->current_stream(family.space == Space::hip ? dl_rocm : dl_cuda,
                                        static_cast<std::int32_t>(index), &stream) != 0)
      throw nb::python_error();
    return stream;
  }
  const nb::object stream =
      checked(PyObject_CallOneArg(family.current_stream, nb::int_(index).ptr()));
  return address(family.kind == Family::Kind::cupy ? get(stream, names().ptr) : stream);
}

void* read_stream(PyObject* value, const Device& device) {
  if (PyLong_CheckExact(value)) return address(value);
  if (nb::isinstance<Owned<Stream>>(value)) {
    const Stream& stream = **nb::inst_ptr<Owned<Stream>>(value);
    if (stream.device() == device) return stream.native();
    throw InputError("`stream` is on " + stream.device().id() + ", and this function is on " +
                     device.id());
  }
  const Space space = space_of(device);
  if (space == Space::opencl && nb::hasattr(value, "int_ptr")) {
    const void* context = without_gil([&] { return device.native().context; });
    return address(from_package("_opencl", "queue_handle")(
        nb::handle(value), reinterpret_cast<std::uintptr_t>(context)));
  }
  if (space != Space::cuda && space != Space::hip) {
    throw InputError("on " + device.id() + ", `stream` must be a ktune.Stream, not a " +
                     type_name(value));
  }
  return address(from_package("_arrays", "stream_handle")(nb::handle(value)));
}

}  // namespace ktune::python
