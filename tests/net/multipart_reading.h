#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "net/http/multipart.h"

namespace tidepool::net {

struct FormPart {
  std::string name;
  std::optional<std::string> file_name;
  std::string content{};

  bool operator==(const FormPart&) const = default;
};

// All that a parser makes of a body that comes in pieces.
struct FormReading final : MultipartParser::Listener {
  FormReading(std::string_view boundary, std::string_view body,
              const std::function<std::size_t()>& next_piece_size) {
    MultipartParser parser(boundary);
    while (!body.empty()) {
      const std::string_view view = body.substr(0, next_piece_size());
      const std::vector<char> piece(view.begin(), view.end());  // So that a sanitizer sees misuse.
      body.remove_prefix(piece.size());
      parser.feed({piece.data(), piece.size()}, *this);
      most_held = std::max(most_held, parser.held_bytes());
    }
    is_complete = parser.is_complete();
    fault = parser.fault() ? parser.fault() : "";
  }

  void begin_part(const std::string& name, const std::optional<std::string>& file_name) override {
    parts.push_back({name, file_name});
  }
  void add_content(std::string_view bytes) override { parts.back().content += bytes; }

  std::vector<FormPart> parts;
  bool is_complete = false;
  std::string fault;
  std::size_t most_held = 0;
};

}  // namespace tidepool::net
