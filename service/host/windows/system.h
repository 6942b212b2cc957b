#pragma once

#include <windows.h>

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

// Small facts about this machine and process, and the way the service commands report failure.
namespace tidepool::service {

struct LocalFreer {
  void operator()(void* memory) const { LocalFree(memory); }
};

// Memory that a system call allocated for its caller.
template <typename T>
using Local = std::unique_ptr<T, LocalFreer>;

// `action` reads "cannot open x". A refusal gets advice about elevation.
[[noreturn]] void fail(const std::string& action, DWORD code = GetLastError());

std::filesystem::path program_data_folder();
std::filesystem::path system_folder();

// Compares the names, ignoring case. A folder is inside itself.
bool is_inside(const std::filesystem::path& path, const std::filesystem::path& folder);
bool is_in_program_files(const std::filesystem::path& file);

// The words of a command line, the program first.
std::vector<std::string> split_command_line(const wchar_t* line);

}  // namespace tidepool::service
