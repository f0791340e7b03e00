#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace torchcdk {

/// An environment variable, or nothing if it is unset or empty.
std::optional<std::string> variable(const char* name);

/// An environment variable read as a switch: "0", "false", "no" and "off" turn it off.
bool switched_on(const char* name, bool otherwise);

/// The function's memory size, or nothing outside Lambda.
std::optional<std::size_t> memory_megabytes();

/// Where a path under /opt really lies, which TORCHCDK_LAYER_DIR can change.
std::filesystem::path layer_path(const std::filesystem::path& path);

/// A file of the `assets` folder that is shipped beside the binary.
std::filesystem::path asset_path(std::string_view name);

/// While one lives, `asset_path` looks in this subfolder: that of the model that is being loaded.
class AssetFolder {
 public:
  explicit AssetFolder(std::string folder);
  AssetFolder(const AssetFolder&) = delete;
  AssetFolder& operator=(const AssetFolder&) = delete;
  ~AssetFolder();
};

/// `name` if such an asset is shipped, and else an empty text.
std::string optional_asset(std::string_view name);

/// Throws `init_error` with the path and the cause.
std::string read_file(const std::filesystem::path& path);

}  // namespace torchcdk
