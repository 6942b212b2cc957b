#pragma once

#include <string>

#include "config/type.h"

// { "file": PATH }, which stands wherever the config takes a secret.
namespace tidepool::config {

inline bool names_a_file(const Value& value) { return value.node().kind == Node::Kind::object; }

// The file's text, less one line end. No message quotes it.
std::string read_secret_file(const Value& value, const Context& in);

// `type`, or a file whose text `type` accepts.
Type<std::string> or_file(Type<std::string> type);

Node or_file_schema(Node schema);

}  // namespace tidepool::config
