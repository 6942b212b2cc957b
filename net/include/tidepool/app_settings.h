#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace tidepool {

// The "app" section of the config, which belongs to the embedding program.
struct AppSettings {
  // The whole section, for a JSON library of your choice.
  std::string json = "{}";

  // Each string, number and boolean as text, by dotted path: "database.file", "hosts.0".
  std::map<std::string, std::string, std::less<>> values;

  // The config file's folder.
  std::filesystem::path folder;

  std::string text(std::string_view key, std::string_view fallback = {}) const {
    const auto found = values.find(key);
    return found == values.end() ? std::string(fallback) : found->second;
  }

  // A relative path is resolved against the config file's folder.
  std::filesystem::path path(std::string_view key, std::string_view fallback = {}) const {
    const std::string value = text(key, fallback);
    return folder / std::u8string(value.begin(), value.end());
  }

  bool operator==(const AppSettings&) const = default;
};

}  // namespace tidepool
