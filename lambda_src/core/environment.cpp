#include "core/environment.h"

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <utility>

#include "core/ascii.h"
#include "core/error.h"

namespace torchcdk {
namespace {

std::string& asset_folder() {
  static std::string folder;
  return folder;
}

}  // namespace

std::optional<std::string> variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

bool switched_on(const char* name, bool otherwise) {
  const auto value = variable(name);
  if (!value) return otherwise;
  const auto word = lower_case(*value);
  return word != "0" && word != "false" && word != "no" && word != "off";
}

std::optional<std::size_t> memory_megabytes() {
  const auto text = variable("AWS_LAMBDA_FUNCTION_MEMORY_SIZE").value_or("");
  const auto megabytes = parse_number<std::size_t>(text);
  return megabytes == 0U ? std::nullopt : megabytes;
}

std::filesystem::path layer_path(const std::filesystem::path& path) {
  const auto folder = variable("TORCHCDK_LAYER_DIR");
  if (!folder || !path.native().starts_with("/opt/")) return path;
  return *folder / path.lexically_relative("/opt");
}

std::filesystem::path asset_path(std::string_view name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / "assets" / asset_folder() /
         name;
}

AssetFolder::AssetFolder(std::string folder) { asset_folder() = std::move(folder); }

AssetFolder::~AssetFolder() { asset_folder().clear(); }

std::string optional_asset(std::string_view name) {
  return std::filesystem::exists(asset_path(name)) ? std::string(name) : "";
}

std::string read_file(const std::filesystem::path& path) {
  std::error_code error;
  const auto size = std::filesystem::file_size(path, error);
  if (error) throw init_error("Cannot read " + path.string() + ": " + error.message());
  std::string bytes(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes))) {
    throw init_error("Cannot read " + path.string() + ": " + std::strerror(errno));
  }
  return bytes;
}

}  // namespace torchcdk
