#include "service/host/banner.h"

#include "core/format.h"
#include "core/text.h"
#include "service/monitoring/line_to_try.h"

namespace tidepool::service {

std::string listener_and_log_lines(const std::vector<Listening>& listeners,
                                   const std::filesystem::path& log_file) {
  std::string text;
  net::PortSet tls_ports;
  for (const Listening& one : listeners) {
    text += fmt::format("listening: {} {}\n", net::name_of(one.protocol), one.where());
    for (const std::uint16_t port : one.ports) {
      if (one.tls) tls_ports.add(port);
    }
  }
  if (!tls_ports.empty()) text += "tls: " + tls_ports.text() + '\n';
  return text + "log: " + (log_file.empty() ? "this console" : core::to_utf8(log_file)) + '\n';
}

std::string banner(const Program& program, const std::vector<Listening>& listeners,
                   const std::filesystem::path& log_file, bool netcat) {
  const std::string text = listener_and_log_lines(listeners, log_file);
  if (program.lines_to_try) return text + program.lines_to_try("http://" + listeners.at(0).where());
  const std::string line = line_to_try(program, listeners, netcat);
  return line.empty() ? text : text + "try: " + line + '\n';
}

}  // namespace tidepool::service
