// A gtest program with a place for a fault wherever code can run.
// Each line of faults.txt is: PLACE raise|abort|hang WORD once|always
#include <gtest/gtest.h>
#include <unistd.h>
#include <fstream>

static void reach(const std::string& where) {
  const std::string place = "program:" + where, log = getenv("PLANTED_LOG");
  std::ofstream(log, std::ios::app) << "reached " + place + "\n";
  std::ifstream faults("faults.txt");
  for (std::string at, kind, word, how_often; faults >> at >> kind >> word >> how_often;) {
    if (at != place || (how_often == "once" && std::ifstream(log + ".once"))) continue;
    if (how_often == "once") std::ofstream(log + ".once") << "";
    std::ofstream(log, std::ios::app) << "fired " + place + "\n";
    if (kind == "hang" && !getenv("PLANTED_PLAIN")) sleep(600);
    if (kind != "raise") abort();
    auto* unit = testing::UnitTest::GetInstance();
    if (unit->current_test_suite() && !unit->current_test_info())  // for script.sh
      std::ofstream("outside.txt", std::ios::app) << unit->current_test_suite()->name() << " " << word << "\n";
    GTEST_MESSAGE_(word.c_str(), testing::TestPartResult::kNonFatalFailure);
  }
}

static std::string test() {
  auto* info = testing::UnitTest::GetInstance()->current_test_info();
  return std::string(info->test_suite_name()) + ":" + info->name();
}

#define SUITE(name)                                                        \
  struct name : testing::Test {                                            \
    static void SetUpTestSuite() { reach(#name "::setup"); }               \
    static void TearDownTestSuite() { reach(#name "::teardown"); }         \
    void TearDown() override { reach(test() + ":after"); }                 \
  };                                                                       \
  TEST_F(name, test_x) { reach(test() + ":part"); reach(test() + ":call"); } \
  TEST_F(name, test_y) { reach(test() + ":part"); reach(test() + ":call"); }

SUITE(A)
SUITE(B)

struct Global : testing::Environment {
  void SetUp() override { reach("::setup"); }
  void TearDown() override { reach("::teardown"); }
};

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  if (testing::GTEST_FLAG(list_tests)) {
    reach("::import");
    return RUN_ALL_TESTS();
  }
  testing::AddGlobalTestEnvironment(new Global);
  int code = RUN_ALL_TESTS();
  fflush(stdout);
  reach("::exit");
  return code;
}
