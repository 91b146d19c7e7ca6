"""Synthetic copies of real export layouts, each with its expected ids, first time, frequency and values."""

import pytest
from ingest.helpers import get_ids, get_times, get_values, ingest_text

from foreproof.core.errors import InputError

PLAIN_CSV = "date,sales\n2024-01-01,1.5\n2024-01-02,2\n2024-01-03,3\n"


MONTHS = "Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec"

# name: text with | for a line end, settings, ids, first time, frequency, values
LAYOUTS = {
    "three header rows": (
        "Price,Close,Open|Ticker,AB,AB|Date,,|2024-01-02,5,1|2024-01-03,6,1|2024-01-04,7,1",
        {"target": "close"}, ["Close"], "2024-01-02", "D", [5, 6, 7]),
    "newest first, quoted thousands": (
        '\ufeff"Date","Price","Vol."|"03/14/2024","1,211.9","5.5K"|"03/13/2024","937.8","1K"',
        {"target": "Price"}, ["Price"], "2024-03-13", "D", [937.8, 1211.9]),
    "title and a bound": (
        "Category: All||Month,tea: (World)|2004-01,0|2004-02,<1|2004-03,2",
        {}, ["tea: (World)"], "2004-01-01", "MS", [0, 0.5, 2]),
    "footer": (
        '"Month","N"|"1949-01",112|"1949-02",118||Totals in thousands. Jan 49, Dec 60, all lines',
        {}, ["N"], "1949-01-01", "MS", [112, 118]),
    "semicolons and a dotted clock": (
        "Date;Time;CO;;|13/03/2004;23.00.00;2,6;;|14/03/2004;00.00.00;-200;;|14/03/2004;01.00.00;2;;|;;;;",
        {"missing": -200}, ["CO"], "2004-03-13 23:00", "h", [2.6, None, 2]),
    "year and month": (
        "Year,Month,decimal date,mean|1958,11,1958.87,3|1958,12,1958.95,4|1959,1,1959.04,5",
        {"target": "mean"}, ["mean"], "1958-11-01", "MS", [3, 4, 5]),
    "comment lines": (
        "# A note, with commas; and more|# 2024|#|year,mean|1999,3.5|2000,4.5|2001,5",
        {}, ["mean"], "1999-01-01", "YS", [3.5, 4.5, 5]),
    "dates in the header": (
        "State,Country,Lat,1/12/20,1/13/20,1/14/20|,Chad,1.5,0,1,2|North,Peru,2.5,3,4,5|South,Peru,3.5,6,7,8",
        {}, ["Chad", "North / Peru", "South / Peru"], "2020-01-12", "D", list(range(9))),
    "world bank years": (
        '"Data Source","Indicators",||"Last Updated Date","2024-06-28",||"Country Name","Code","1960","1961",'
        '"1962",|"Aruba","ABW","","2","3",|"Chad","TCD","4","5","6",|"Nowhere","INX","","","",',
        {}, ["Aruba", "Chad"], "1961-01-01", "YS", [2, 3, 4, 5, 6]),
    "eurostat flags": (
        "freq,unit,geo\\TIME_PERIOD\t2023-Q1 \t2023-Q2 \t2023-Q3 |"
        "Q,PC,AT\t1.5 \t: \t2.5 p|Q,PC,BE\t3 e\t4 \t5 ",
        {}, ["Q,PC,AT", "Q,PC,BE"], "2023-01-01", "QS", [1.5, None, 2.5, 3, 4, 5]),
    "sdmx": (
        "FLOW,LAST UPDATE,geo,TIME_PERIOD,OBS_VALUE,OBS_FLAG|X,14/03/24 23:00:00,AT,2023-01,1,|"
        "X,14/03/24 23:00:00,AT,2023-02,2,p|X,14/03/24 23:00:00,BE,2023-01,3,|"
        "X,14/03/24 23:00:00,BE,2023-02,4,",
        {}, ["AT", "BE"], "2023-01-01", "MS", [1, 2, 3, 4]),
    "ons years, quarters and months": (
        '"Title","Prices"|"CDID","D7BT"|"Release date","17-01-2024"|"Notes",|"2023","9"|"2023 Q1","8"|'
        '"2023 JAN","1"|"2023 FEB","2"|"2023 MAR","3"',
        {}, ["Prices"], "2023-01-01", "MS", [1, 2, 3]),
    "ecb": (
        '"DATE","TIME PERIOD","Rate"|"2023-01-31","2023Jan","1"|"2023-02-28","2023Feb","2"',
        {}, ["Rate"], "2023-01-31", "ME", [1, 2]),
    "bls periods": (
        "Series ID,Year,Period,Label,Value|C1,2023,M11,2023 Nov,1|C1,2023,M12,2023 Dec,2|"
        "C1,2024,M01,2024 Jan,3",
        {"time": ["Year", "Period"]}, ["Value"], "2023-11-01", "MS", [1, 2, 3]),
    "years by months": (
        f"Anomalies|Year,{MONTHS},Annual|2020,1,2,3,4,5,6,7,8,9,10,11,12,78|2021,13{',***' * 12}",
        {}, ["value"], "2020-01-01", "MS", [*range(1, 14), *[None] * 11]),
    "quarters by years": (
        "Quarter,2020,2021,2022|Q1,1,5,9|Q2,2,6,10|Q3,3,7,11|Q4,4,8,12|Total,10,26,42",
        {}, ["value"], "2020-01-01", "QS", list(range(1, 13))),
    "pivot with the year written once": (
        "Year,Quarter,Sales|2020,Qtr2,1|,Qtr3,2|,Qtr4,3|2020 Total,,6|2021,Qtr1,4|,Qtr2,5|,Qtr3,6|"
        "Grand Total,,21",
        {}, ["Sales"], "2020-04-01", "QS", [1, 2, 3, 4, 5, 6]),
    "meter with hours in the header": (
        "Meter,Date,00:00,06:00,12:00,18:00|M1,2024-01-01,1,2,3,4|M1,2024-01-02,5,6,7,8",
        {}, ["value"], "2024-01-01", "6h", list(range(1, 9))),
    "meter with spans": (
        "Consumption (kWh), Start, End|0.5, 2024-01-01T00:00:00Z, 2024-01-01T00:30:00Z|"
        "0.7, 2024-01-01T00:30:00Z, 2024-01-01T01:00:00Z",
        {}, ["Consumption (kWh)"], "2024-01-01", "30min", [0.5, 0.7]),
    "grid operator spans": (
        "MTU,Load|13.01.2024 00:00 - 13.01.2024 00:15,5|13.01.2024 00:15 - 13.01.2024 00:30,6",
        {}, ["Load"], "2024-01-13", "15min", [5, 6]),
    "hour ending": (
        "Date,Hour,MW|2024-01-01,23,1|2024-01-01,24,2|2024-01-02,1,3",
        {}, ["MW"], "2024-01-01 23:00", "h", [1, 2, 3]),
    "transactions": (
        "order_id,time,item,amount|1,2024-01-01 09:13,a,$5.00|2,2024-01-01 09:13,a,$5.00|"
        "3,2024-01-01 17:47,b,($2.00)|4,2024-01-03 11:02,b,$1.00",
        {"aggregate": "sum"}, ["amount"], "2024-01-01", "D", [8, 0, 1]),
    "numbered days in the header": (
        "id,store," + ",".join(f"d_{index}" for index in range(1, 10)) + "|a,x,0,1,2,3,4,5,6,7,8|b,x"
        + ",0" * 9,
        {"start": "2011-01-29"}, ["a", "b"], "2011-01-29", "D", [*range(9), *[0] * 9]),
    "columns with a common prefix": (
        "date,store_1,store_2|2024-01-01,1,3|2024-01-02,2,4",
        {}, ["store_1", "store_2"], "2024-01-01", "D", [1, 2, 3, 4]),
    "every column": (
        "date,tea,jam|2024-01-01,1,3|2024-01-02,2,4",
        {"target": "*"}, ["jam", "tea"], "2024-01-01", "D", [3, 4, 1, 2]),
    "two numbered ids": (
        "date,store,item,sales|" + "|".join(
            f"2024-01-0{day},{store},{item},{store}{item}{day}"
            for day in (1, 2, 3) for store in (1, 2) for item in (1, 2)),
        {}, ["1 / 1", "1 / 2", "2 / 1", "2 / 2"], "2024-01-01", "D",
        [100 * store + 10 * item + day for store in (1, 2) for item in (1, 2) for day in (1, 2, 3)]),
    "column names that start with digits": (
        "Date,1 Mo,10 Yr|01/16/2024,5.5,4.1|01/17/2024,5.4,4.2",
        {"target": "10yr"}, ["10 Yr"], "2024-01-16", "D", [4.1, 4.2]),
    "an unnamed year column and month names": (
        "Preisindex;;|;;Index|2020;November;100,1|2020;Dezember;100,2|2021;Januar;100,3|____|© Amt",
        {}, ["Index"], "2020-11-01", "MS", [100.1, 100.2, 100.3]),
    "space-aligned columns": (
        "# Monthly| year  month  mean| 2020      9   1.5| 2020     10  12.5| 2020     11   3.5",
        {}, ["mean"], "2020-09-01", "MS", [1.5, 12.5, 3.5]),
    "quotes after spaces": (
        'date, y|"2024-01-01", "1,000.5"|"2024-01-02", "2"', {}, ["y"], "2024-01-01", "D", [1000.5, 2]),
    "years above quarters": (
        ",2020,,2021,|Region,Q3,Q4,Q3,Q4|N,1,2,3,4|S,5,6,7,8",
        {}, ["N", "S"], "2020-07-01", "QS", [1, 2, None, None, 3, 4, 5, 6, None, None, 7, 8]),
    "two tickers": (
        "Price,Close,Close,Open,Open|Ticker,A,B,A,B|Date,,,,|2024-01-02,1,2,3,4|2024-01-03,5,6,7,8",
        {"target": "Close B"}, ["Close B"], "2024-01-02", "D", [2, 6]),
    "numbered hours in the header": (
        "Date," + ",".join(f"H{index}" for index in range(1, 25)) + "|2024-01-01" + ",1" * 24,
        {}, ["value"], "2024-01-01 01:00", "h", [1] * 24),
    "values in the range of years": (
        "date,a,b,c|2020-01-01,1990,2001,2050|2020-01-02,1,2,3",
        {"target": "a"}, ["a"], "2020-01-01", "D", [1990, 1]),
    "settlement periods": (
        "SETTLEMENT_DATE,SETTLEMENT_PERIOD,ND|"
        + "|".join(f"13-JAN-2023,{index},{index}.5" for index in range(1, 49)),
        {}, ["ND"], "2023-01-13", "30min", [index + 0.5 for index in range(1, 49)]),
    "a day of 25 hours": (
        "Date,Hour,MW|" + "|".join(f"2023-10-29,{index},{index}.5" for index in range(1, 26))
        + "|2023-10-30,1,26.5",
        {"timezone": "Europe/Rome"}, ["MW"], "2023-10-29", "h", [index + 0.5 for index in range(1, 27)]),
    "spans of hours": (
        ";Hours;SYS|27-10-2023;22\xa0-\xa023;1,5|27-10-2023;23\xa0-\xa000;2|28-10-2023;00\xa0-\xa001;3",
        {}, ["SYS"], "2023-10-27 22:00", "h", [1.5, 2, 3]),
    "date and clock as digits": (
        "<DATE>,<TIME>,<CLOSE>|20230102,95000,4|20230102,95500,5|20230102,100000,6|20230102,100500,7",
        {}, ["<CLOSE>"], "2023-01-02 09:50", "5min", [4, 5, 6, 7]),
    "a numeric column named time with daily dates": (
        "date,time,y|2024-01-01,10,1|2024-01-02,11,2|2024-01-03,12,3|2024-01-04,13,4",
        {}, ["y"], "2024-01-01", "D", [1, 2, 3, 4]),
    "month 13 as the year's total": (
        "YYYYMM,Value|" + "|".join(f"2022{index:02},{index}" for index in range(1, 14)),
        {}, ["Value"], "2022-01-01", "MS", list(range(1, 13))),
    "a second table of years": (
        ",Mkt|" + "|".join(f"2022{index:02},{index}.0" for index in range(1, 13)) + "||Annual|,Mkt|2022,78.0",
        {}, ["Mkt"], "2022-01-01", "MS", list(range(1, 13))),
    "mmwr weeks": (
        "MMWR Year,MMWR Week,Deaths|2014,52,7|2014,53,8|2015,1,9",
        {}, ["Deaths"], "2014-12-21", "W-SUN", [7, 8, 9]),
    "fiscal years and quarters": (
        "Year,Quarter,N|2015/16,Q3,7|2015/16,Q4,8|2016/17,Q1,9", {}, ["N"], "2015-07-01", "QS", [7, 8, 9]),
    "months and years with a point": (
        "Cal. year / month;Qty|11.2020;1.101,000 PC|12.2020;2,000 PC|01.2021;3,000 PC",
        {}, ["Qty"], "2020-11-01", "MS", [1101, 2, 3]),
    "accounting zeros": (
        "Month,Net|2024-01, $ 5.00 |2024-02, $ -   |2024-03, $ (2.00)",
        {}, ["Net"], "2024-01-01", "MS", [5, 0, -2]),
    "subtotals among the months in the header": (
        "Item,Oct 2020,Nov 2020,Dec 2020,Q4 2020,FY2020,Jan 2021|a,1,2,3,6,6,4",
        {}, ["a"], "2020-10-01", "MS", [1, 2, 3, 4]),
    "outline pivot": (
        "Region,Item,2020,2021,2022|N,a,1,1,1|,b,2,2,2|N Total,,3,3,3|S,a,4,4,4|,b,5,5,5",
        {}, ["N / a", "N / b", "N Total", "S / a", "S / b"], "2020-01-01", "YS", sorted([1, 2, 3, 4, 5] * 3)),
    "no header": ("2024-01-01,1|2024-01-02,2", {}, ["column 2"], "2024-01-01", "D", [1, 2]),
    "a single column": ("load|1||3", {}, ["load"], "0", "row", [1, None, 3]),
    "row numbers from pandas": (",0|0,5.5|1,6.5|2,7.5", {}, ["0"], "0", "row", [5.5, 6.5, 7.5]),
    "a header repeated by joining files": (
        "date,y|2024-01-01,1|date,y|2024-01-02,2|2024-01-03,3", {}, ["y"], "2024-01-01", "D", [1, 2, 3]),
    "short rows": (
        "date,y,note|2024-01-01,1|2024-01-02,2,odd|2024-01-03,3", {}, ["y"], "2024-01-01", "D", [1, 2, 3]),
}  # fmt: skip


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_its_series(tmp_path, layout):
    text, settings, *expected = LAYOUTS[layout]
    result = ingest_text(tmp_path, text.replace("|", "\n") + "\n", **settings)
    assert [get_ids(result), get_times(result)[0], result.panel.calendar.freq, get_values(result)] == expected


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("", {}, "empty"),
        ("date,sales", {}, "no rows of data"),
        ("date,tea,jam|2024-01-01,1,2|2024-01-02,2,3", {}, "'tea', 'jam'.*--target"),
        ("paid,sent,y|2024-01-01,2024-01-03,2|2024-01-02,2024-01-04,3", {}, "'paid', 'sent'.*--time"),
        (PLAIN_CSV, {"target": "sale"}, "Did you mean 'sales'"),
        (PLAIN_CSV, {"target": "sales", "regressors": "sales"}, "named twice"),
        ("date,y|2024-01-01,1|2024-01-02,1,200|2024-01-03,3", {}, "Row 3 has more fields"),
        ("date,y|2024-02-28,1|2024-02-30,2|2024-03-01,3", {}, "'2024-02-30' in row 3"),
        ("Year,Oct,Nov,Dec,Jan|2020,1,2,3,4|2021,5,6,7,8", {}, "two calendar years"),
        ("date,y|2024-01-01,1|2024-01-15,2|2024-02-01,3|2024-02-15,4|2024-03-01,5", {}, "no regular step"),
        ("Year,Month,y|2021,Nov,1|2021,Dec,2|2021,Jan,3|2021,Feb,4|2021,May,5|2021,Aug,6|2021,Sep,7|"
         "2022,Oct,8|2022,Nov,9", {}, "two calendar years"),
        ("Row Labels,Sum|2020,6|Jan,1|Feb,2|Mar,3|2021,9|Jan,4|Feb,5|2022,1|Jan,1", {}, "'Jan' in row 3"),
        ("Date,Hour,MW|2023-10-29,24,1|2023-10-29,25,2|2023-10-30,1,3", {}, "dataset.timezone"),
        ("date,y|2021-01-30,1|2021-02-27,2|2021-04-03,3|2021-05-01,4|2021-05-29,5|2021-07-03,6", {},
         "no regular step"),
        ("date,y|soon,1|later,2|never,3", {}, "not complete dates"),
    ],
)  # fmt: skip
def test_an_ambiguous_file_is_rejected_with_its_cause(tmp_path, text, settings, message):
    with pytest.raises(InputError, match=message):
        ingest_text(tmp_path, text.replace("|", "\n"), **settings)


@pytest.mark.parametrize("periods", ['"January 2004","February 2004","March 2004"', "2004,2005,2006"])
@pytest.mark.parametrize("footnote_count", [1, 6])
def test_titles_a_unit_row_and_numbered_footnotes_are_not_series(tmp_path, periods, footnote_count):
    lines = [
        "Prices 1 2",
        "Frequency: Monthly",
        "Table: 18-10",
        "Released: today",
        '""',
        "Geography,Canada,,",
    ]
    lines += [f"Products 3,{periods}", ",2002=100,,", "Food 5,1.5,2,3", "Shelter,4,5,6", "", "Footnotes:"]
    lines += [
        f'{footnote_number},"A note, with a comma."' for footnote_number in range(1, footnote_count + 1)
    ]
    result = ingest_text(tmp_path, "\n".join([*lines, "", "How to cite: Table 18"]))
    assert (get_ids(result), get_values(result)) == (["Food 5", "Shelter"], [1.5, 2, 3, 4, 5, 6])
    assert get_times(result)[0] == "2004-01-01"
    assert not [notice for notice in result.notices if notice.id]
