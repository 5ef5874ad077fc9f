from collections import Counter

import pytest

from tessera.reconcile import USER
from tests.reconcile.dialects import LATER_SEEDS, markers
from tests.reconcile.histories import History

# Each of these once lost, leaked, repeated or brought back a line.
ONCE_WRONG = """
106 145 282 10081 10152 10242 10385 10389 10452 10470 10496 10682 10688 10716 10767 10866 10900 11011 11015 11030
11036 11156 11160 11200 11230 11302 11355 11426 11452 11502 11510 11525 11557 11600 11651 11729 11797 11846 12022
12190 12205 12305 12381 12388 12540 12541 12780 12824 12878 12920 12922 13046 13076 13096 13145 13150 13176 13225
13232 13470 13505 13583 13586 13780 13821 13835 13905 14014 14045 14100 14110 14127 14147 14215 14233 14504 14541
14561 14582 14766 14779 14851 15315 15555 15688 16056 16271 16475 16729 16804 16958 17165 20090 20276 20551 20978
21048 21260 21389 21866 23417 23870 30555 30740 30830 31449 31620 32114 33019 33070 33286 34337 34907 100562 101515
102004 103166 103292 103510 103641 103655 103735 103806 103866 103901 104261 104350 104392 104407 104411 104440
104516 104716 104775 104826 104900 105180 105266 106340 106405 106406 106475 106876 106989 107236 108041 112097
113721 113812 114026 114217 114557 115092 115372 117726 120666 121214 121396 121626 124460 124490 124622 124737
124782 124845 124925 125050 125090 125100 125243 125540 125585 128227 128761 130226 134901 135236 135366 140061
200075 200316 200540 200571 200625 200667 900310 900357 901210 901356 901520 901790 902405 950244 950395 950415
950742 951716 960451 960695 961116 961211 1001047 1001186 1001415 1001796 1001971 1002076 1002097 1002391 1002477
1002721 1003326 1003431 1003495 1003556 1010185 1010855 1011456 1011490 1012005 1021591 1022821 1022920 1023481
1024062 1024066 1024211 1024255 1024526 1024527 1024595 1025106 1025502 1025765 1026107 1026866 1027135 1033215
1036515 1036566 1040052 1040211 1060072 1060095 1061015 1061072 1061986 1071277
"""


def play(seeds):
    tally = Counter()
    for seed in seeds:
        try:
            tally += History(seed).run()
        except AssertionError as violation:
            pytest.fail(f"{violation}; see `python -m tests.reconcile.histories --seed {seed}`")
    return tally


@pytest.mark.parametrize("first", [*range(0, 60, 10), *range(LATER_SEEDS, LATER_SEEDS + 30, 10)])
def test_random_histories_leak_nothing_and_lose_nothing_silently(first):
    assert play(range(first, first + 10))["writes"]


@pytest.mark.parametrize("part", range(4))
def test_histories_that_once_went_wrong(part):
    assert play(map(int, ONCE_WRONG.split()[part::4]))["writes"]


class WatchingGit(History):
    def check(self):
        super().check()
        c = self.checkout
        users = {marker for marker in markers(c.disk) if self.oracle.author.get(marker) == USER}
        assert users & markers(c.view("main")) <= markers(c.text(c.file().unwoven(c.on_disk)))


def test_plain_git_is_given_every_line_of_the_users_that_is_on_disk():
    for seed in range(10000, 10040):
        WatchingGit(seed).run()


@pytest.mark.stress
def test_many_histories_go_right_without_asking_more_often():
    tally = play(range(10000, 10900))
    shares = {name: 100 * times / tally["writes"] for name, times in tally.items()}
    assert shares["asked which write"] < 12
    assert shares["told of a real collision"] < 5.5
    assert shares["asked needlessly"] < 0.3
    assert shares["own removal put back"] < 0.5
