#include "inputs/table/npy.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "core/ascii.h"
#include "core/error.h"
#include "core/tensor.h"
#include "inputs/table/number.h"

namespace torchcdk {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";

struct NpyHeader {
  char kind = 'f';  ///< NumPy's letter: b, i, u or f
  std::size_t item_bytes = 0;
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;
  std::string_view data;  ///< all that follows the header
};

constexpr std::size_t most_axes = 64;  // NumPy's own limit

[[noreturn]] void refuse_npy(const std::string& cause) {
  throw invalid_input("The NPY file " + cause + ".");
}

[[noreturn]] void refuse_npy_syntax() { refuse_npy("has a damaged header"); }

/// Walks the Python literal `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
class Literal {
 public:
  explicit Literal(std::string_view text) : rest_(trimmed(text)) {}

  bool skip(std::string_view token) {
    if (!rest_.starts_with(token)) return false;
    rest_ = trimmed(rest_.substr(token.size()));
    return true;
  }

  void expect(std::string_view token) {
    if (!skip(token)) refuse_npy_syntax();
  }

  std::string_view string() {
    if (!rest_.starts_with('\'') && !rest_.starts_with('"')) refuse_npy_syntax();
    const char quote = rest_.front();
    rest_.remove_prefix(1);
    const auto text = take_until(rest_, quote);
    rest_ = trimmed(rest_);
    return text;
  }

  bool boolean() {
    if (skip("True")) return true;
    expect("False");
    return false;
  }

  Shape shape() {
    Shape sizes;
    expect("(");
    while (!skip(")")) {
      std::int64_t size = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
      if (error != std::errc() || size < 0 || sizes.size() == most_axes) refuse_npy_syntax();
      sizes.push_back(size);
      rest_ = trimmed(rest_.substr(end - rest_.data()));
      skip("L");  // as Python 2 wrote it
      if (!rest_.starts_with(')')) expect(",");
    }
    return sizes;
  }

 private:
  std::string_view rest_;
};

void read_npy_type(Literal& literal, NpyHeader& header) {
  if (literal.skip("[")) refuse_npy("holds records; save a plain array of numbers");
  auto type = literal.string();
  header.big_endian = type.starts_with('>');
  if (type.find_first_of("<>|=") == 0) type.remove_prefix(1);
  if (type.starts_with('O')) {
    refuse_npy("holds pickled objects, which are never read; save an array of numbers");
  }
  const std::initializer_list<std::string_view> known = {"b1", "i1", "i2", "i4", "i8", "u1",
                                                         "u2", "u4", "u8", "f2", "f4", "f8"};
  if (std::ranges::find(known, type) == known.end()) {
    refuse_npy("must hold booleans, integers, or floats of at most 64 bits");
  }
  header.kind = type[0];
  header.item_bytes = type[1] - '0';
}

/// Cuts the header's text off the front of the file.
std::string_view take_header_text(std::string_view& bytes) {
  const auto take = [&](std::size_t count) {
    if (bytes.size() < count) refuse_npy("ends inside its header");
    const auto piece = bytes.substr(0, count);
    bytes.remove_prefix(count);
    return piece;
  };
  if (bytes.starts_with("PK")) refuse_npy("is a zip archive; save one array with numpy.save");
  if (!bytes.starts_with(npy_magic)) refuse_npy("does not begin as numpy.save writes it");
  take(npy_magic.size());
  const char version = take(2).front();
  if (version < 1 || version > 3) refuse_npy("is not of version 1, 2 or 3");
  std::size_t length = 0;
  unsigned shift = 0;
  for (const unsigned char byte : take(version == 1 ? 2 : 4)) {
    length |= std::size_t{byte} << shift;
    shift += 8;
  }
  return take(length);
}

/// Throws `invalid_input`.
NpyHeader read_npy_header(std::string_view bytes) {
  Literal literal(take_header_text(bytes));
  NpyHeader header{.data = bytes};
  std::optional<bool> fortran_order;
  std::optional<Shape> shape;
  literal.expect("{");
  while (!literal.skip("}")) {
    const auto key = literal.string();
    literal.expect(":");
    if (key == "descr") {
      read_npy_type(literal, header);
    } else if (key == "fortran_order") {
      fortran_order = literal.boolean();
    } else if (key == "shape") {
      shape = literal.shape();
    } else {
      refuse_npy_syntax();
    }
    literal.skip(",");
  }
  if (header.item_bytes == 0 || !fortran_order || !shape) refuse_npy_syntax();
  header.fortran_order = *fortran_order;
  header.shape = *shape;
  return header;
}

static_assert(std::endian::native == std::endian::little);

Number npy_element(const NpyHeader& header, std::size_t index) {
  const std::size_t size = header.item_bytes;
  const auto item = header.data.substr(index * size, size);
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < size; ++i) {
    bits = bits * 256 + static_cast<unsigned char>(item[header.big_endian ? i : size - 1 - i]);
  }
  if (header.kind == 'b') return std::uint64_t{bits != 0};
  if (header.kind == 'u') return bits;
  if (header.kind == 'i') {
    const std::uint64_t sign = std::uint64_t{1} << (8 * size - 1);
    return static_cast<std::int64_t>((bits ^ sign) - sign);
  }
  if (size == 2) return static_cast<double>(std::bit_cast<Half>(static_cast<std::uint16_t>(bits)));
  if (size == 4) return double{std::bit_cast<float>(static_cast<std::uint32_t>(bits))};
  return std::bit_cast<double>(bits);
}

/// Where a column-major file keeps the element that is `index` in row-major order.
std::size_t fortran_index(const Shape& shape, std::size_t index) {
  std::size_t place = 0;
  for (auto axis = shape.size(); axis-- > 0;) {
    const auto size = static_cast<std::size_t>(shape[axis]);
    place = place * size + index % size;
    index /= size;
  }
  return place;
}

bool is_stored_as(const NpyHeader& header, DType type) {
  const char kind = is_floating(type) ? 'f' : type == DType::u8 ? 'u' : 'i';
  return type != DType::boolean && header.kind == kind && header.item_bytes == size_of(type) &&
         !header.big_endian && !header.fortran_order;
}

}  // namespace

bool is_npy(std::string_view bytes) { return bytes.starts_with(npy_magic); }

Tensor read_npy(std::string_view bytes, DType type) {
  const auto header = read_npy_header(bytes);
  const std::size_t count = element_count(header.shape);
  if (header.data.size() / header.item_bytes != count ||
      header.data.size() % header.item_bytes != 0) {
    throw invalid_input("The NPY file has " + std::to_string(header.data.size()) +
                        " bytes of data, but its shape " + to_string(header.shape) + " needs " +
                        std::to_string(count) + " values of " + std::to_string(header.item_bytes) +
                        " bytes.");
  }
  Tensor tensor(type, header.shape);
  if (count > 0 && is_stored_as(header, type)) {
    std::memcpy(tensor.bytes().data(), header.data.data(), header.data.size());
    return tensor;
  }
  for (std::size_t i = 0; i < count; ++i) {
    const auto place = header.fortran_order ? fortran_index(header.shape, i) : i;
    if (!store(npy_element(header, place), tensor, i)) {
      throw invalid_input("Element " + std::to_string(i) + " of the NPY file " + misfit(type) +
                          ".");
    }
  }
  return tensor;
}

}  // namespace torchcdk
