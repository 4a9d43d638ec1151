#pragma once

#include <deque>
#include <ktune/function.hpp>
#include <map>
#include <optional>
#include <vector>

#include "core/runtime/device/allocations.hpp"
#include "jit/arguments/outline.hpp"

namespace ktune::detail {

/// A pointer of another process leads into none of the allocations that were kept.
struct LostPointer : InputError {
  LostPointer(const std::string& name, std::uintptr_t value) : InputError(name), address(value) {}
  std::uintptr_t address;
};

/// Finds all the memory that some launches can reach. It follows each pointer, by the types of the
/// kernels' signatures, to the buffer that it lies in, and from there to any depth. Buffers that
/// overlap share a storage.
///
/// First say what there is, then call follow(), and then ask.
class BufferFinder {
 public:
  /// A pointer's number, by which its place is asked for.
  using Handle = std::size_t;

  /// What some memory held once, by the addresses at which it starts.
  using Contents = std::map<std::uintptr_t, std::string>;

  /// The device must have finished its work by the time of follow(), unless there are `guesses`.
  /// Those then stand in for the memory that holds pointers, and must last until then.
  explicit BufferFinder(const Device& device, const Contents* guesses = nullptr);
  /// For a launch of another process, with all the allocations that it may reach. They must outlive
  /// this. One that was not kept is empty. No pointer needs a length.
  explicit BufferFinder(const Contents& allocations);

  /// A buffer of a known length that is no argument of a launch, though pointers may lie in it. One
  /// with a made-up address has no contents.
  Handle add_buffer(const Argument& buffer);
  /// A launch's arguments, with each buffer's Handle in place of its storage. The trees must
  /// outlive this. Throws an InputError for an argument that cannot be copied.
  std::vector<CapturedArgument> add_launch(std::uint32_t kernel, const ArgumentTrees& trees,
                                           Arguments flat);
  /// The variables that a kernel can reach, of which `contents` has some under `prefix` and their
  /// names.
  void add_variables(std::uint32_t kernel, const ArgumentTrees& trees, const std::string& prefix,
                     const std::map<std::string, std::string>& contents);

  /// Throws an InputError that names the first pointer that leads nowhere.
  void follow();

  /// Replaces the Handle by the storage and the place in that.
  void settle(CapturedArgument& argument) const;
  /// Where another pointer of the same buffers lies. Its length is what is left of the storage.
  std::optional<CapturedArgument> locate(const void* address) const;
  const Origins& origins() const { return origins_; }
  /// Sets the storages, the links and the buffers that were reached through other buffers.
  void read_into(Capture& capture) const;
  /// The same for a capture that has the contents of the origins already.
  void link_into(Capture& capture) const;
  /// Lets go of the application's memory. The origins are of no use from then on.
  void let_go() { parts_.clear(); }

  /// What some allocations hold in so many bytes from an address.
  static std::string read(const Contents& allocations, std::uintptr_t address, std::uint64_t bytes);

  /// Whether the pointers in such a capture are those that were guessed.
  bool has_guessed_right(const Capture& capture) const;
  /// Moves the storages that hold pointers out of it.
  Contents take_tables(Capture& capture) const;

 private:
  /// What is needed to go on from a pointer.
  struct Lead {
    std::uint32_t kernel = 0;
    const ArgumentTrees* trees = nullptr;
    FlatParameter pointer;
    std::string shown;  ///< Its name in messages, with the indices of elements.
  };

  struct Region {
    std::uintptr_t address = 0;
    Allocation bounds;  ///< All that is copied for its sake.
    enum class Length : std::uint8_t { exact, guessed, unknown, unused } length = Length::exact;
    bool read_only = false;
    bool joins_previous = false;  ///< It may be the end of the allocation before its own.
    std::uintptr_t begin = 0;     ///< Of what is checked under its name.
    std::uintptr_t end = 0;
    std::int32_t storage = -1;
  };

  struct Link {
    std::string variable;  ///< Empty if `place` is an address, and not an offset in that.
    std::uintptr_t place = 0;
    std::uintptr_t address = 0;
    Handle target = 0;
  };

  /// What a pointer was taken to be.
  struct Guess {
    std::string variable;  ///< As in a Link.
    std::uintptr_t place = 0;
    std::uintptr_t address = 0;
  };

  struct Scan {
    Lead lead;
    std::uintptr_t address = 0;
    Allocation bounds;
    bool is_strict = false;  ///< All that lies there is known to be of its type.
  };

  /// A buffer that has only a handle gets an address here, at which its parts lie as in memory.
  std::uintptr_t address_of(const void* buffer);
  /// Empty for the handle of a buffer that has got none.
  std::optional<std::uintptr_t> known_address_of(const void* buffer) const;
  /// What the device knows that address by.
  PlaceInBuffer memory_at(std::uintptr_t address) const;
  std::optional<Allocation> allocation_at(std::uintptr_t address) const;
  std::optional<Allocation> allocation_of(std::uintptr_t address) const;
  [[noreturn]] void fail(const Lead& lead, std::uintptr_t address) const;
  void follow_argument(Handle handle, const Lead& lead);
  void follow_elements(const Scan& scan);
  /// Fills `part` from that address of the scan's buffer. False if there is no guess for it.
  bool read_part(const Scan& scan, std::uintptr_t address, std::string& part);
  std::size_t storage_at(std::uintptr_t address) const;
  /// Returns false, having done nothing, if the element is not `needed` and makes no sense.
  bool follow_element(const Lead& outer, const std::vector<FlatParameter>& fields,
                      std::string_view bytes, const Link& start, std::optional<std::size_t> index,
                      bool is_needed);
  Handle reach(const Lead& lead, std::uintptr_t address, const Allocation& bounds);
  void share_out_allocations();
  void make_storages();

  const Device* device_ = nullptr;  ///< Null if `guesses_` are all the memory that there is.
  const bool has_addresses_;
  const Contents* guesses_;
  std::vector<Guess> guessed_;
  std::vector<std::uintptr_t> tables_;  ///< An address in each part that was to be guessed.
  bool lacks_guesses_ = false;
  std::vector<void*> wholes_;  ///< The handles that have got addresses, in the order of those.
  std::vector<Region> regions_;
  std::map<std::tuple<std::uintptr_t, std::size_t, const Signature*, std::uint32_t, std::uint16_t>,
           Handle>
      known_;
  std::vector<std::pair<Handle, Lead>> arguments_;
  std::vector<std::tuple<Lead, std::string, std::string>>
      variables_;  ///< With the name and the bytes.
  std::map<std::tuple<std::uintptr_t, const Signature*, std::uint32_t>, std::pair<Handle, Lead>>
      reached_;
  std::deque<Scan> scans_;
  /// By type and by address modulo its size: from where to where its elements have been followed.
  std::map<std::tuple<const Signature*, std::uint32_t, std::uintptr_t>,
           std::map<std::uintptr_t, std::uintptr_t>>
      scanned_;
  std::map<std::uintptr_t, Allocation>
      given_;  ///< The buffers of known length, joined, by their ends.
  std::vector<Link> links_;
  Origins origins_;
  std::vector<Memory> parts_;           ///< The origins that start within a buffer with no address.
  std::vector<std::uintptr_t> starts_;  ///< Of the storages, rising.
};

}  // namespace ktune::detail
