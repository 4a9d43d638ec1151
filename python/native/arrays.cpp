#include "python/native/arrays.hpp"

#include <algorithm>
#include <array>
#include <ktune/error.hpp>

#include "python/native/options.hpp"
#include "python/native/results.hpp"
#include "python/native/scalars.hpp"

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
  PyObject* numel = PyUnicode_InternFromString("numel");
  PyObject* ptr = PyUnicode_InternFromString("ptr");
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

void require_contiguous(bool contiguous) {
  if (!contiguous) throw Unsuitable{"an array that is not C-contiguous; make a copy that is"};
}

Space space_named(std::string_view name) {
  if (name == "host") return Space::host;
  if (name == "cuda") return Space::cuda;
  return name == "hip" ? Space::hip : Space::other;
}

/// From the name of a scalar and a size in bytes.
Type to_type(nb::handle pair) {
  const auto* found = std::ranges::find(scalar_names, read_text(pair[0], "scalar"));
  return {found == scalar_names.end() ? Scalar::other
                                      : static_cast<Scalar>(found - scalar_names.begin()),
          nb::cast<std::uint32_t>(pair[1])};
}

Array describe_cupy(PyObject* value, const Family& family) {
  const Names& name = names();
  require_contiguous(get(value, name.c_contiguous).is(Py_True));
  const Type element = element_of(get(value, name.dtype).ptr());
  const nb::object memory = get(value, name.data);
  return {address(get(memory, name.ptr)),
          static_cast<std::size_t>(number(get(value, name.size))) * element.size, element,
          family.space, number(get(memory, name.device_id))};
}

Array describe_torch(PyObject* value, const Family& family) {
  const Names& name = names();
  const nb::handle tensor(value);
  require_contiguous(call(tensor, name.is_contiguous).is(Py_True));
  const Type element = element_of(get(tensor, name.dtype).ptr());
  if (element.size != bytes_in(element.scalar) && tensor.attr("is_conj")().is(Py_True))
    throw Unsuitable{"a tensor whose conjugation is pending; call resolve_conj()"};
  Array array{address(call(tensor, name.data_ptr)),
              static_cast<std::size_t>(number(call(tensor, name.numel))) * element.size, element};
  if (get(tensor, name.is_cuda).is(Py_True)) {
    array.space = family.space;
    array.index = number(call(tensor, name.get_device));
  } else if (!tensor.attr("is_cpu").is(Py_True)) {
    array.space = Space::other;
  }
  return array;
}

Array describe_view(const Py_buffer& view, Type element) {
  return {.data = view.buf,
          .bytes = static_cast<std::size_t>(view.len),
          .element = element,
          .read_only = view.readonly != 0};
}

Array describe_interface(PyObject* value) {
  const nb::object facts = from_package("_arrays", "read_cuda_interface")(nb::handle(value));
  require_contiguous(facts.attr("contiguous").is(Py_True));
  Array array{address(facts.attr("address")), nb::cast<std::size_t>(facts.attr("bytes")),
              to_type(facts.attr("element")), space_named(read_text(facts.attr("space"), "space")),
              number(facts.attr("gpu")),      facts.attr("read_only").is(Py_True)};
  if (const nb::object stream = facts.attr("stream"); !stream.is_none())
    array.stream = address(stream);
  return array;
}

/// DLPack's DLTensor, and the two structures in which a capsule may hold it.
struct DlTensor {
  char* data;
  std::int32_t device_type;
  std::int32_t device_index;
  std::int32_t dimensions;
  std::uint8_t code;
  std::uint8_t bits;
  std::uint16_t lanes;
  const std::int64_t* shape;
  const std::int64_t* strides;
  std::uint64_t offset;
};
struct DlVersioned {
  std::uint32_t major_version;
  std::uint32_t minor_version;
  void* manager;
  void* deleter;
  std::uint64_t flags;
  DlTensor tensor;
};
constexpr std::uint64_t dl_read_only_or_copied = 3;

}  // namespace

Space space_of(const Device& device) { return space_named(device.info().backend); }

const Py_buffer& Lease::take(PyObject* exporter, int flags) {
  if (PyObject_GetBuffer(exporter, &view_, PyBUF_STRIDES | flags) != 0) throw nb::python_error();
  require_contiguous(PyBuffer_IsContiguous(&view_, 'C') != 0);
  return view_;
}

Family family_of(PyObject* value) {
  static constinit Recent<Family> families;
  const nb::handle type = nb::handle(value).type();
  return families.get(type.ptr(), [&] {
    if (nb::isinstance<TypedMemory>(value)) return Family{Family::Kind::memory};
    const nb::object found = from_package("_arrays", "family_of")(type);
    const std::string library = read_text(found[0], "library");
    if (library == "numpy") return Family{Family::Kind::numpy};
    if (library.empty()) return Family{};
    return Family{library == "cupy" ? Family::Kind::cupy : Family::Kind::torch,
                  space_named(read_text(found[1], "space")), nb::object(found[2]).release().ptr()};
  });
}

Type element_of(PyObject* dtype) {
  static constinit Recent<Type> elements;
  return elements.get(
      dtype, [&] { return to_type(from_package("_arrays", "element_of")(nb::handle(dtype))); });
}

std::optional<Array> describe_array(PyObject* value, const Family& family, Lease& lease) {
  if (family.kind == Family::Kind::cupy) return describe_cupy(value, family);
  if (family.kind == Family::Kind::torch) return describe_torch(value, family);
  if (family.kind == Family::Kind::numpy) {
    const Type element = element_of(get(value, names().dtype).ptr());
    return describe_view(lease.take(value), element);
  }
  if (nb::hasattr(value, "__cuda_array_interface__")) return describe_interface(value);
  if (nb::hasattr(value, "__dlpack__")) return std::nullopt;
  if (PyObject_CheckBuffer(value) == 0)
    throw Unsuitable{"a value of type " + type_name(value) + ", which is not an array"};
  const Py_buffer& view = lease.take(value, PyBUF_FORMAT);
  return describe_view(
      view, to_type(from_package("_arrays", "element_of_format")(view.format, view.itemsize)));
}

Array describe_dlpack(PyObject* value, void* stream, Lease& lease) {
  const nb::object exported = from_package("_arrays", "export_dlpack")(
      nb::handle(value), reinterpret_cast<std::uintptr_t>(stream));
  const nb::object capsule = exported[0];
  // A capsule that nobody renames frees its tensor when it goes.
  lease.keep(capsule);
  Array array{.space = space_named(read_text(exported[1], "space"))};
  const DlTensor* tensor = nullptr;
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned") != 0) {
    const auto* held =
        static_cast<DlVersioned*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor_versioned"));
    if (held->major_version != 1) throw Unsuitable{"an array of an unknown version of DLPack"};
    array.read_only = (held->flags & dl_read_only_or_copied) != 0;
    tensor = &held->tensor;
  } else {
    tensor = static_cast<DlTensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor"));
    if (tensor == nullptr) throw nb::python_error();
  }
  std::int64_t count = 1;
  bool contiguous = true;
  for (std::int32_t axis = tensor->dimensions - 1; axis >= 0; --axis) {
    if (tensor->strides != nullptr && tensor->shape[axis] > 1 && tensor->strides[axis] != count)
      contiguous = false;
    count *= tensor->shape[axis];
  }
  require_contiguous(contiguous || count == 0);
  array.element = to_type(
      from_package("_arrays", "element_of_dlpack")(tensor->code, tensor->bits, tensor->lanes));
  array.data = tensor->data + tensor->offset;
  array.bytes = static_cast<std::size_t>(count) * array.element.size;
  array.index = tensor->device_index;
  return array;
}

void* current_stream(const Family& family, long index) {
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
  if (space != Space::cuda && space != Space::hip) {
    throw InputError("on " + device.id() + ", `stream` must be a ktune.Stream, not a " +
                     type_name(value));
  }
  return address(from_package("_arrays", "stream_handle")(nb::handle(value)));
}

}  // namespace ktune::python
