#include "service/host/windows/published_state.h"

#include <algorithm>
#include <sstream>

#include "core/format.h"
#include "core/log.h"
#include "service/host/windows/security.h"
#include "service/monitoring/stats_json.h"

namespace tidepool::service {
namespace {

template <typename Write>
void write_or_warn(const Write& write) {
  try {
    write();
  } catch (const std::exception& error) {
    static log::Throttle throttle;
    throttle.warn("the start, reload and status commands will lack detail: {}", error.what());
  }
}

}  // namespace

void PublishedState::create(const std::string& service_sid) const {
  const Descriptor descriptor("D:P(A;;KA;;;SY)(A;;KA;;;BA)(A;;KR;;;BU)(A;;KRKW;;;" + service_sid +
                              ")");
  key_.create(descriptor.get());
}

void PublishedState::publish_serving(const std::vector<net::Listening>& listeners,
                                     const std::filesystem::path& log_file) const {
  std::string lines;
  for (const auto& [protocol, address, ports, tls] : listeners) {
    lines += fmt::format("{} {} {}{}\n", name_of(protocol), address.text(), ports.text(),
                         tls ? " tls" : "");
  }
  write_or_warn([&] {
    key_.set_text(L"Listening", lines);
    key_.set_text(L"Log", core::to_utf8(log_file));
  });
}

void PublishedState::publish_error(const std::string& error) const {
  write_or_warn([&] { key_.set_text(L"Error", error); });
}

// The count goes last, because a waiting `reload` reads the error once it changes.
void PublishedState::publish_reload(const std::string& error) const {
  publish_error(error);
  write_or_warn([&] { key_.set_number(L"Reloads", reloads() + 1); });
}

void PublishedState::publish_troubles(const std::vector<Trouble>& troubles) const {
  write_or_warn([&] { key_.set_text(L"Troubles", render_troubles(troubles)); });
}

void PublishedState::set_meant_to_be_stopped(bool stopped) const {
  write_or_warn([&] { key_.set_number(L"Stopped", stopped ? 1 : 0); });
}

bool PublishedState::is_meant_to_be_stopped() const { return key_.number(L"Stopped") != 0; }

std::vector<net::Listening> PublishedState::listeners() const {
  std::vector<net::Listening> listeners;
  std::istringstream lines(key_.text(L"Listening"));
  for (std::string line; std::getline(lines, line);) {
    std::string name, host, ports, tls;
    std::istringstream(line) >> name >> host >> ports >> tls;
    const auto known = std::ranges::find(net::kProtocolNames, name);
    const auto address = net::IpAddress::parse(host);
    if (known == net::kProtocolNames.end() || !address) continue;
    listeners.push_back({static_cast<net::Protocol>(known - net::kProtocolNames.begin()), *address,
                         net::PortSet::parse(ports), !tls.empty()});
  }
  return listeners;
}

std::filesystem::path PublishedState::log_file() const {
  return core::path_from_utf8(key_.text(L"Log"));
}

std::string PublishedState::error() const { return key_.text(L"Error"); }

std::string PublishedState::troubles() const { return key_.text(L"Troubles"); }

std::uint32_t PublishedState::reloads() const { return key_.number(L"Reloads"); }

}  // namespace tidepool::service
