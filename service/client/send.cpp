#include "service/client/send.h"

#include <array>
#include <cerrno>
#include <cstddef>
#include <fstream>
#include <iostream>
#include <stdexcept>
#include <system_error>

#include "core/text.h"
#include "service/client/binary_stdio.h"
#include "service/client/request.h"
#include "service/path_argument.h"
#include "service/program.h"

namespace tidepool::service {
namespace {

constexpr std::size_t kMaxInputBytes = 1 << 30;

std::string read_all(std::istream& input, const std::string& name) {
  std::string bytes;
  std::array<char, 16 << 10> block{};
  while (input) {
    input.read(block.data(), block.size());
    bytes.append(block.data(), static_cast<std::size_t>(input.gcount()));
    if (bytes.size() > kMaxInputBytes) throw UsageError(name + " is over the limit of 1 GiB");
  }
  if (!input.eof()) {
    throw UsageError("cannot read " + name + ": " + std::generic_category().message(errno));
  }
  return bytes;
}

std::string read_input(const std::string& name) {
  if (name == "-") return read_all(std::cin, "standard input");
  std::ifstream file(path_argument("--file", name), std::ios::binary);
  return read_all(file, name);
}

std::string framed_request(const SendOptions& options) {
  std::string request;
  for (const std::string& word : options.words) request.append(word).append(" ");
  if (core::trim(request).empty()) throw UsageError("there is no request to send; try PING");
  if (options.file) return frame_as_data(request + read_input(*options.file));
  request.pop_back();
  return frame(request);
}

}  // namespace

net::ParsedReply send(const SendOptions& options) {
  use_binary_stdio();
  net::ParsedReply reply =
      ask_framed(options.server, options.token, framed_request(options), options.timeout);
  if (reply.ok) return reply;
  const bool is_too_long = reply.content.starts_with("too_long ");
  throw std::runtime_error("ERR " + core::escape_controls(reply.content) +
                           (is_too_long ? "; the setting is limits.max_request_bytes" : ""));
}

void send_and_print(const SendOptions& options) {
  const net::ParsedReply reply = send(options);
  std::cout << reply.content << (reply.is_data ? "" : "\n") << std::flush;
  if (!std::cout) throw std::runtime_error("cannot write the reply to standard output");
}

}  // namespace tidepool::service
