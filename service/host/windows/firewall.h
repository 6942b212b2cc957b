#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace tidepool::service {

struct NetshResult {
  bool succeeded = false;
  std::string output;
};

using Netsh = std::function<NetshResult(const std::vector<std::string>& arguments)>;

NetshResult run_netsh(const std::vector<std::string>& arguments);

// One service's inbound rule in Windows Firewall, for TCP or UDP. It names the program, not ports,
// so it stays right when the config changes.
class FirewallRule {
 public:
  explicit FirewallRule(std::string service, Netsh netsh = run_netsh, std::string protocol = "tcp");
  static FirewallRule for_udp(std::string service, Netsh netsh = run_netsh);

  // These throw, and both can be repeated.
  void add(const std::filesystem::path& program) const;
  void remove() const;

 private:
  NetshResult run(const char* verb, const std::vector<std::string>& details = {}) const;
  void check(const char* verb, const NetshResult& result) const;

  const std::string service_;
  const Netsh netsh_;
  const std::string protocol_;
};

}  // namespace tidepool::service
