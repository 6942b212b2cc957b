// What install asks of Windows, where Wine would accept anything.

#include <gmock/gmock.h>

#include <map>

#include "service/host/windows/account.h"
#include "service/host/windows/firewall.h"
#include "service/host/windows/registration.h"
#include "service/host/windows/security.h"

namespace tidepool::service {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(ServiceSid, MatchesThatOfTrustedInstallerInAnyLetterCase) {
  EXPECT_EQ(service_sid("trustedINSTALLER"),
            "S-1-5-80-956008885-3418522649-1831038044-1853292631-2271478464");
}

TEST(ServiceLaunch, QuotesEachPartAndReadsItBack) {
  const ServiceLaunch launch{LR"(C:\Program Files\t.exe)", "my pool", L"D:\\配 置\\a.json"};
  EXPECT_EQ(launch.command_line(),
            LR"("C:\Program Files\t.exe" service --name "my pool" --config "D:\配 置\a.json")");
  EXPECT_EQ(ServiceLaunch::parse(launch.command_line()).value_or(ServiceLaunch{}).command_line(),
            launch.command_line());
}

TEST(ServiceLaunch, MendsAnUnquotedProgram) {
  const auto launch = ServiceLaunch::parse(LR"(C:\Program Files\t.exe service --name t)");
  EXPECT_EQ(launch.value_or(ServiceLaunch{}).command_line(),
            LR"("C:\Program Files\t.exe" service --name "t")");
}

TEST(ServiceLaunch, DoesNotClaimOtherServices) {
  for (const wchar_t* line : {L"", L"svchost.exe -k netsvcs", L"a.exe service --name"}) {
    EXPECT_FALSE(ServiceLaunch::parse(line));
  }
}

TEST(ServicePolicy, RestartsAfterAnyFailureAndKeepsOnePrivilege) {
  std::vector<DWORD> restart_delays;
  std::map<DWORD, DWORD> numbers;
  std::vector<std::wstring> privileges;
  apply_service_policy([&](DWORD level, void* setting) -> DWORD {
    if (level == SERVICE_CONFIG_FAILURE_ACTIONS) {
      const auto& recovery = *static_cast<SERVICE_FAILURE_ACTIONSW*>(setting);
      for (DWORD i = 0; i < recovery.cActions; ++i) {
        EXPECT_EQ(recovery.lpsaActions[i].Type, SC_ACTION_RESTART);
        restart_delays.push_back(recovery.lpsaActions[i].Delay);
      }
    } else if (level == SERVICE_CONFIG_REQUIRED_PRIVILEGES_INFO) {
      for (const wchar_t* name = *static_cast<wchar_t**>(setting); *name != L'\0';) {
        name += privileges.emplace_back(name).size() + 1;
      }
    } else if (level != SERVICE_CONFIG_DESCRIPTION) {
      numbers[level] = *static_cast<DWORD*>(setting);
    }
    return NO_ERROR;
  });
  EXPECT_THAT(restart_delays, ElementsAre(5'000, 15'000, 60'000));
  EXPECT_THAT(privileges, ElementsAre(L"SeChangeNotifyPrivilege"));
  EXPECT_EQ(numbers, (std::map<DWORD, DWORD>{
                         {SERVICE_CONFIG_FAILURE_ACTIONS_FLAG, TRUE},
                         {SERVICE_CONFIG_SERVICE_SID_INFO, SERVICE_SID_TYPE_UNRESTRICTED},
                         {SERVICE_CONFIG_PRESHUTDOWN_INFO, 180'000}}));
}

TEST(ServicePolicy, ToleratesOnlyAnUnknownSetting) {
  const auto applying_with = [](DWORD error) {
    return [error] { apply_service_policy([error](DWORD, void*) { return error; }); };
  };
  EXPECT_NO_THROW(applying_with(ERROR_INVALID_LEVEL)());
  EXPECT_THROW(applying_with(ERROR_INVALID_PARAMETER)(), std::system_error);
  EXPECT_THAT(applying_with(ERROR_ACCESS_DENIED),
              ThrowsMessage<std::runtime_error>(HasSubstr("needs an elevated prompt")));
}

TEST(Account, TakesNamesAsAdministratorsTypeThem) {
  EXPECT_EQ(Account::named("Local Service").name, R"(NT AUTHORITY\LocalService)");
  EXPECT_EQ(Account::named(R"(NT AUTHORITY\SYSTEM)").name, "LocalSystem");
  EXPECT_EQ(Account::named("bob").name, R"(.\bob)");
  EXPECT_EQ(Account::named(R"(CORP\robot$)").name, R"(CORP\robot$)");
  EXPECT_FALSE(Account::named("bob@corp.example").built_in);
  EXPECT_TRUE(Account::named(R"(NT SERVICE\pool)").built_in);
}

class Firewall : public testing::Test {
 protected:
  NetshResult netsh(const std::vector<std::string>& arguments) {
    const std::string& verb = arguments.at(2);
    if (verb == "show") return {rules_ > 0, ""};
    if (broken_) return {false, "The service is not running."};
    rules_ = verb == "add" ? rules_ + 1 : 0;
    last_ = arguments;
    return {true, "Ok."};
  }

  int rules_ = 0;
  bool broken_ = false;
  std::vector<std::string> last_;
  const FirewallRule rule_{"my pool", [this](const auto& arguments) { return netsh(arguments); }};
};

TEST_F(Firewall, KeepsOneRuleForTheProgramAndTheService) {
  rule_.add("C:\\a b\\t.exe");
  rule_.add("C:\\a b\\t.exe");
  EXPECT_EQ(rules_, 1);
  EXPECT_THAT(last_, ElementsAre("advfirewall", "firewall", "add", "rule", "name=my pool-tcp-in",
                                 "dir=in", "action=allow", "protocol=tcp", "program=C:\\a b\\t.exe",
                                 "service=my pool"));
  rule_.remove();
  EXPECT_THAT(last_,
              ElementsAre("advfirewall", "firewall", "delete", "rule", "name=my pool-tcp-in"));
}

TEST_F(Firewall, HasARuleOfItsOwnForUdp) {
  FirewallRule::for_udp("pool", [this](const auto& words) { return netsh(words); }).add("t.exe");
  EXPECT_THAT(last_,
              ElementsAre("advfirewall", "firewall", "add", "rule", "name=pool-udp-in", "dir=in",
                          "action=allow", "protocol=udp", "program=t.exe", "service=pool"));
}

TEST_F(Firewall, PassesOnWhatNetshSaysButNeedsNoRuleToRemove) {
  broken_ = true;
  EXPECT_NO_THROW(rule_.remove());
  EXPECT_THAT([&] { rule_.add("t.exe"); },
              ThrowsMessage<std::runtime_error>(HasSubstr("The service is not running.")));
}

}  // namespace
}  // namespace tidepool::service
