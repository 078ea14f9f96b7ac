// The other tests mean something only if the host team lets these faults show.
#include "teams/host_team.h"

#include <gtest/gtest.h>

namespace matstack::test {
namespace {

/// Member 0 writes, all call `between`, and member 1 reads.
void hand_over(const std::function<void(const HostTeam&)>& between) {
  int shared = 0;
  int seen = 0;
  Crew::run(2, [&](Crew& crew, int thread) {
    const HostTeam team(Like::warp, crew, thread, 2, 0);
    if (team.rank() == 0) shared = 1;
    between(team);
    if (team.rank() == 1) seen = shared;
  });
  // ThreadSanitizer changes the exit status if it has reported anything.
  std::exit(seen == 1 ? 0 : 1);
}

TEST(HostTeamDeathTest, OnlySyncOrdersMemory) {
  EXPECT_EXIT(hand_over([](const HostTeam& team) { team.sync(); }), testing::ExitedWithCode(0), "");
  const char* const race = "ThreadSanitizer: data race";
  EXPECT_DEATH(hand_over([](const HostTeam& team) { (void)team.any_of(true); }), race);
  EXPECT_DEATH(hand_over([](const HostTeam& team) { (void)team.from_leader(1); }), race);
  EXPECT_DEATH(hand_over([](const HostTeam& team) { detail::team_sum(team, 1.0F); }), race);
}

TEST(HostTeamDeathTest, AllMembersMustReachASync) {
  const auto leader_syncs = [](Crew& crew, int thread) {
    if (thread == 0) HostTeam(Like::warp, crew, thread, 2, 0).sync();
  };
  EXPECT_DEATH(Crew::run(2, leader_syncs), "diverged");
}

}  // namespace
}  // namespace matstack::test
