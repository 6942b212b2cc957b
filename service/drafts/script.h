#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "service/drafts/declaration.h"

namespace tidepool::service::drafts {

// Interpreters that were named on the command line.
struct Interpreters {
  std::optional<std::string> python, powershell;
};

// A program to publish, and how it is started.
struct Script {
  enum class Language { python, powershell, other };

  // From "report.py" or "model.py:predict". Throws UsageError.
  static Script find(const std::string& argument, const Interpreters& chosen);

  // Has its language's own parser read it. It is never run. Throws UsageError.
  Declaration read() const;

  // Its file's stem, as a job may be named.
  std::string job_name() const;

  std::filesystem::path file;  // Absolute.
  std::string function;
  Language language = Language::other;
  std::vector<std::string> launcher;  // The words before the file. None if it is a program itself.
  std::string reader;                 // The interpreter that parses it.
};

}  // namespace tidepool::service::drafts
