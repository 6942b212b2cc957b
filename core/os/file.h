#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace tidepool::os {

// An open file that others may still delete, and that no child inherits. One thread may append
// while any number read. All of it throws std::system_error.
class File {
 public:
  enum class Mode {
    read,
    sync,    // As `read`, with the rights that sync() needs.
    create,  // Empty, and on Linux for this account alone.
  };

  File(const std::filesystem::path& path, Mode mode);
  ~File();

  std::uint64_t size() const;

  // Returns fewer than `most` bytes only at the end of the file.
  std::string read(std::uint64_t offset, std::size_t most) const;

  void append(std::string_view bytes);

  // Returns once its bytes would survive a power cut.
  void sync();

 private:
  struct Native;
  std::unique_ptr<Native> native_;
};

// Returns once the names in a folder would survive a power cut. Windows needs nothing done.
void sync_folder(const std::filesystem::path& folder);

// A symbolic link or a junction. MinGW's std::filesystem knows neither.
bool is_link(const std::filesystem::path& path);

// Deletes a file, an empty folder or a link itself, read-only or not. False if it is still there.
bool remove_entry(const std::filesystem::path& path);

}  // namespace tidepool::os
