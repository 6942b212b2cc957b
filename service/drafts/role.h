#pragma once

#include <string>

#include "service/drafts/declaration.h"

namespace tidepool::service::drafts {

// Where an option's value comes from. Only a `value` is the caller's own text, so anything that may
// name a path on the server has another role.
enum class Role {
  value,
  upload,
  result_file,
  result_folder,
  unclear_path,
  code,
  unsupported,
};

// What the script does with the value counts for more than its name, and that for more than its
// help.
Role role_of(const Option& option);

// Whether the script uses a standard stream when the option is not given.
bool defaults_to_stream(const Option& option);

// Whether its name says that it is the script's main input, or its main output.
bool is_named_as_input(const Option& option);
bool is_named_as_output(const Option& option);

bool is_secret(const Option& option);

// Such as ".xlsx" for a file to write, or empty.
std::string extension_for(const Option& option);

}  // namespace tidepool::service::drafts
