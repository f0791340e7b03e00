#include <cstdint>
#include <string>
#include <string_view>

#include "inputs/table/csv.h"

namespace {

using namespace torchcdk;

std::string read(std::string_view bytes, const Input& input) {
  std::string rows;
  try {
    CsvReader reader(input, [&](const CsvRow& row) {
      rows += std::to_string(row.number);
      if (const auto* tensor = std::get_if<Tensor>(&row.value)) {
        rows.append(reinterpret_cast<const char*>(tensor->bytes().data()), tensor->bytes().size());
      }
    });
    reader.read_whole(bytes);
  } catch (const Error&) {
    return "refused";
  }
  return rows;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  for (const auto& input :
       {Input{.type = DType::f32}, Input{.type = DType::i64, .columns = {"a", "b"}},
        Input{.name = "a", .encoding = Encoding::text}}) {
    read(bytes, input);
  }
  return 0;
}
