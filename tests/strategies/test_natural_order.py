"""The scales that "natural" reads, and the sets of names that it leaves to the alphabet."""

import datetime
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rainbow_search import RankHotEncoder
from rainbow_search._input.natural import is_scale, natural_order

SCALES = """\
Very bad|Bad|Neutral|Good|Very good|Don't know
none|very_low|low|low-medium|medium|high|VeryHigh|N/A
Low income|Lower middle income|Upper middle income|High income
Well below average|Below average|Average|Above average|Well above average
Strongly disagree|Somewhat disagree|Neither agree nor disagree|Somewhat agree|Strongly agree
Very dissatisfied|Dissatisfied|Neither satisfied nor dissatisfied|Satisfied|Very satisfied
Not at all important|Not very important|Somewhat important|Important|Extremely important
Not at all|A little|Somewhat|Quite a bit|Very much
Very unlikely|Unlikely|Likely|Very likely|Refused
Not too happy|Pretty happy|Very happy
Definitely not|Probably not|Probably|Definitely
Never|Almost never|Sometimes|Fairly often|Very often|Always
Never|Less than once a month|Once a month|2-3 times a month|Once a week|Several times a week|Daily
Extremely liberal|Liberal|Slightly liberal|Moderate|Slightly conservative|Conservative
XS|S|M|L|XL|2XL
S|M|L
small|large
Extra Small|Small|Medium|Large|X-Large
No schooling|5th-6th|10th|HS-grad|Some-college|Assoc-voc|Bachelors|Masters|Doctorate
Some high school|High school graduate|Some college|Associate's degree|Bachelor's degree|Master's degree|PhD
Underweight|Normal weight|Overweight|Obese
A+|A|A-|B+|B|F
AAA|AA|A|BBB|BB|B
Stage I|Stage II|Stage IV|Stage V|Stage IX
zero|one|two|three or more
first|second|third|tenth
None|1-2|3-5|6 or more
512MB|1GB|16 GB|1TB
500 g|2 lbs|1 kg
1 second|30 seconds|5 min|2 hours
less than a week|2 weeks|1-3 months|6 months - 1 year|2 years|over 10 years
6m|1y|18m|2y
500|500-1k|1k-15k|15-25k|$1.5M+
Lt $1000|$1000 to 2999|$3000 to 3999|$25000 or more|No answer
17 or younger|18 to 24|65 and over
Spring|Summer|Autumn|Winter
Fall 2019|Spring 2020|Fall 2020
Q4 2023|2024Q1|Q2-24
Nov-99|Dec-99|Jan-00|Feb-00
December 2023|January 2024|March 2024
Jan 5|Jan 12|Feb 1
12am|9:30 AM|noon|1 p.m.|11:15pm
9:05|9:30|10:00|23:00
Early morning|Morning|Afternoon|Late afternoon|Evening|Night
1 - Poor|2 - Fair|10 - Superb
-3|0.5|12|?
12/1/2019|1/2/2020|1/13/2020
2.1.2020|13.1.2020|1.2.2020
lt10k|10to19k|20k+
twenty|twenty-one|twenty five|thirty
1/4|1/2|3/4|1
12/2019|01/2020|02/2020
Control|Low dose|High dose
Not at all|Not much|Some|A lot
Too little|About right|Too much
"""
NAMES = """\
a|b|c|d|e
blue|green|light blue|red
F|M|U
High Street|Market Square|Station Road|Upper Lane|Wharf
L|M|P|R|S
c1|c2|c10
No|No internet service|Yes
April|Bob|Carol|June|Zoe
Jersey City|Kansas City|New York City|Oslo
east|north|south|west
chief clerk|chief cook|junior clerk|junior cook|senior clerk|senior cook
Bank transfer|Credit card|Debit card|Gift card
"""


@pytest.mark.parametrize("scale", SCALES.splitlines())
def test_scale_is_read_in_whatever_order_it_comes(scale):
    levels = [*scale.split("|"), None]
    shuffled = random.Random(0).sample(levels, len(levels))
    assert natural_order(shuffled) == natural_order(levels[::-1]) == levels
    assert is_scale(shuffled)


@pytest.mark.parametrize("names", NAMES.splitlines())
def test_names_are_no_scale_and_sort_by_alphabet(names):
    levels = names.split("|")
    assert natural_order(levels[::-1]) == levels
    assert not is_scale(levels)


def test_numbers_and_dates_are_scales_however_many():
    days = [datetime.date(2020, 1, 1) + datetime.timedelta(days) for days in range(2000)]
    for levels in days, list(map(str, days)), list(range(2000)), list(map(str, range(2000))):
        assert is_scale(levels) and natural_order(levels) == levels


def test_street_addresses_are_no_scale():
    assert not is_scale([f"{number} {letter * 4} Road" for number, letter in enumerate("abcdefghijklmnopqrst")])


def test_rank_hot_says_when_it_used_the_alphabet(recwarn):
    X = {"rating": ["Good", "Bad", "Very bad"], "pair": ["x", "y", None], "city": ["Rome", "Oslo", "Lima"]}
    assert RankHotEncoder().fit(X).orders_["rating"] == ["Very bad", "Bad", "Good"]
    RankHotEncoder({"city": X["city"]}).fit(X)
    [warning] = recwarn
    assert str(warning.message).startswith("Column 'city' is on no known scale, so the alphabet orders it: 'Lima',")


PIECES = st.sampled_from(
    [*" 1:-./,<kmaİ²٣'+", "20", "per", "day", "pm", "not", "very", "low", "may", "1999", "inf", "e+999"]
)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(st.lists(PIECES, max_size=5).map("".join) | st.none() | st.integers(-5, 5), unique=True, max_size=6))
def test_any_levels_come_back_once_each(levels):
    ordered = natural_order(levels)
    assert len(ordered) == len(levels) and set(ordered) == set(levels)
