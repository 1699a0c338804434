"""Words that people use in headers and cells, in English and some other languages.

A word alone seldom decides anything: the rules that use these also look at the values.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from knn_excel.xlsx.strip import ERRORS, UNCALCULATED, Cell

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff\u00ad\0"))
_TOKEN = re.compile(r"[A-Z]{2,}s?(?![a-z])|[A-Z]?[^\W\d_A-Z]+|[A-Z]|\d+|[#²Δ∆√^]")


def tidy(text: str) -> str:
    """Return text with plain digits, letters and spaces."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_INVISIBLE)
    return " ".join(text.split())


def folded(text: str) -> str:
    """Return what is left to compare once case and spacing are set aside."""
    return tidy(text).casefold()


def all_folded(texts: Sequence[str]) -> list[str]:
    if not "".join(texts).isascii():
        return list(map(folded, texts))
    return list(map(str.lower, map(" ".join, map(str.split, texts))))


def shown(cell: Cell) -> str:
    """Return a cell as text, with no ".0" on a whole number."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16:
        return str(int(cell))
    return "" if cell is None else str(cell).strip()


@lru_cache(maxsize=4096)
def spaced(header: str) -> str:
    """Return "customer id" for "CustomerID" or "customer_id"."""
    return " ".join(_TOKEN.findall(unicodedata.normalize("NFC", header))).casefold()


class Words:
    """Whole words, and parts of words for languages that write without spaces."""

    def __init__(self, words: str, parts: str = "", at: str = "any") -> None:
        choices = [rf"(?<!\S)(?:{'|'.join(words.split())})(?!\S)".replace("_", " "), *parts.split()]
        before, after = {"any": ("", ""), "end": ("", "$"), "whole": ("^", "$")}[at]
        self._pattern = f"{before}(?:{'|'.join(choices)}){after}"

    def __call__(self, header: str) -> bool:
        return re.search(self._pattern, spaced(header)) is not None

    def removed_from(self, header: str) -> str:
        return " ".join(re.sub(self._pattern, " ", spaced(header)).split())


_SUBJECTS = (
    "customer cust client patient subject user person people employee emp member student account "
    "participant respondent household player passenger applicant loan policy order invoice case "
    "listing ticket"
)
SUBJECT = Words(_SUBJECTS, "고객 회원 환자 학생 사원 직원 顧客 客户 会員 kunden")
ID = Words(
    rf"id ids identifier uuid guid key pk sku isbn vin ssn [ceopstu]id "
    rf"(?:{'|'.join(_SUBJECTS.split())}|row|record|sample|item|product)id",
    "아이디 식별자 학번 사번",
    at="end",
)
ID_FIRST = Words("^id")
SERIAL = Words(
    "no nr num number nº numero número nummer sn sno #", "번호 番号 编号 nummer", at="end"
)
COUNTER = Words(
    r"id # no nr nº s_no sl_no sr_no sno number index idx row row_names rownames obs observation "
    r"record serial seq instance unnamed_\d+",
    "번호 순번 연번 序号 番号 编号",
    at="whole",
)
BATCH = Words("sample row line serial sequence seq run trial page")
NAME = Words("name names surname nombre nom", "이름 성명 氏名 名前 姓名", at="end")
PHONE = Words("phone telephone tel mobile fax", "전화 연락처 電話 电话")
POSTCODE = Words("zip zipcode postcode postal post_code plz pincode pin_code", "우편 郵便 邮编")
CODE = Words("code", "코드 コード 代码", at="end")
REMARK = Words(
    "comments? remarks? notes? description memo review bemerkung kommentar", "비고 메모 備考 备注"
)
TIME = Words("age years? yr date timestamp alter jahr datum", "나이 연령 연도 년도 날짜 일자 年")
QUANTITY = Words(
    r"ratings? scores? counts? cnt stars? points quality qty quantity amount total satisfaction "
    r"(?:number|no|#)_of ^num ^n(?=_) bewertung anzahl",
    "평점 점수 별점 횟수 개수 수량 건수 만족도 評価 点数 回数 评分 分数 数量",
)

# A distance, or a step on the way to one, whatever the values are.
WORKING = Words(
    r"eu[ck]l[ie]d\w* euclídea eucl minkowski chebyshev mahalanobis knn k_?nn "
    r"(?:manhattan|cosine|hamming|squared?|sq|l_[12])_(?:dist|sim|diff)\w* "
    r"(?:dist|diff)\w*_(?:squared|sq|\^_2|²) dist\w*_(?:to|from)_(?:the_)?(?:new|query|test)",
    "유클리 맨해튼.?거리 맨하탄.?거리 ユークリッド 欧氏 欧几里 евклид",
)
# The same, or an honest column of that name.
MAYBE_WORKING = Words(
    r"dist distances? distancia distância distanza distanz abstand entfernung afstand jarak mesafe "
    r"khoảng_cách расстояние d[xyz] diff\w* delta δ ∆ √ \^ ² "
    r"sqrt (?:sq|squared?)(?!_(?:f|m|k|yd|in)) root abs "
    r"manhattan cosine similarity sim neighbou?rs? nearest closest nn votes? top_k in_k "
    r"predict\w* pred correct match",
    "거리 유사도 제곱 차이 이웃 근접 예측 距離 距离 類似 近傍",
)
PLAINLY_WORKING = Words(
    r"dist distances? distancia distanz abstand jarak similarity rank\w* rang predict\w* pred",
    "거리 유사도 순위 예측 距離 距离 順位",
)
RANK = Words(
    "rank ranks ranking ranked rang rango peringkat urutan ранг", "순위 등수 랭크 랭킹 順位 排名"
)
SCALED = Words(
    r"z zscore norm normali[sz]\w* scaled std standardi[sz]\w* minmax min_max normalisasi",
    "정규화 표준화 正規化 標準化 标准化 归一化",
)
NEW = Words(
    r"new query test testing unknown unlabell?ed unseen predict to_predict prediction score "
    r"validation valid holdout input neu neue[rs]? nuev[oa]s? nouveau baru uji",
    "신규 새로운 ^새 테스트 예측 검증 新規 テスト 测试 预测",
)
KNOWN = Words(r"train training history known labell?ed latih", "학습 훈련 기존 学習 訓練 训练")
SORTED = Words("sorted sort sorting ordered sortiert", "정렬 並べ替え 排序")
SCORING = Words("accuracy error errors rmse mse mae", "정확도 오차")
FIGURES = Words(
    r"weights? coef\w* importance correlation mean average min max std sd stdev median sum total",
    "가중치 평균 계수 편차",
)
# What stands before a single value: "k =", "Accuracy", "Checked by:".
PARAMETER = re.compile(
    r".*[:=]\s*|\s*(?:k(?: ?= ?\d+)?|k ?값|k value|value of k|accuracy|"
    r"predict\w*(?: \w+)?|result|answer|"
    r"majority.*|votes?|정확도|예측.{0,4}|결과)\s*",
    re.I,
)
# In a formula, a step toward a distance.
MEASURES = re.compile(r"\^ ?2|POWER\(|ABS\(|SQRT\(|SUMSQ\(|SUMXMY2\(", re.I)
UNIT = re.compile(
    r"\s*(?:[(\[].*[)\]]|in .{1,12}|[^\w]{1,3}|°.|(?:[kcmµ]?[mglw]|[kmgt]b|k?wh|mah|ft|in|mi|lbs?|"
    r"oz|s|sec|min|h|hrs?|hours|days|months|years|yrs|pcs|units?|count|times|usd|eur|gbp|krw|pct|"
    r"percent|mph|mpg|hp|cc|sq ?ft|sqm|yes|y|원|만원|회|개|명|세|년|점)[23²³]?(?:/\w{1,4})?)\s*",
    re.I,
)

_TOTALS = (
    r"(?:grand |sub ?-?)?totals?|sum|summe|gesamt(?:ergebnis|summe)?|totale|totaal|somme|suma|"
    r"total general|jumlah|итого|всего|합계|총계|소계|총합계?|合計|小計|総計|合计|总计|小计"
)
TOTAL = re.compile(rf"\s*+(?:{_TOTALS})\W*|.{{1,40}} (?:(?:sub)?total|합계|소계|요약)\W*", re.I)
STATISTIC = re.compile(
    rf"\s*+(?:(?:{_TOTALS})\W.*|average|avg|mean|median|min|minimum|max|maximum|count|range|"
    r"variance|var|sd|"
    r"st(?:d|andard)?\.? ?(?:dev(?:iation)?)(?:\.[ps])?|std|sigma|μ|σ|weights?|max ?- ?min|"
    r"mittelwert|durchschnitt|moyenne|promedio|media|média|rata-rata|"
    r"k ?= ?\d+|범위|계|평균|중앙값|표준 ?편차|분산|"
    r"최[대소댓솟]값?|가중치|平均値?|平均值|最[大小][値值]?|標準偏差|标准差)\W*",
    re.I,
)

YES = frozenset("yes y true t 1 ja oui si sí sim 예 네 はい 是 wahr".split())  # noqa: SIM905
NO = frozenset("no n false f 0 nein non não 아니오 아니요 いいえ 否 falsch".split())  # noqa: SIM905
_BLANK = r"[?？]++|" + "|".join(map(re.escape, sorted(ERRORS)))
# Blank in any column; and blank only among numbers or dates.
BLANK = re.compile(rf"\s*+(?:{_BLANK})\s*+")
MISSING = re.compile(
    rf"\s*+(?:{_BLANK}|n\.?[/.]?a\.?|<na>|nan|nat|null|none|nil|missing|unknown|\\n|[-–—−.]++|"
    rf"{re.escape(UNCALCULATED)}|없음|결측)\s*+",
    re.I,
)


def is_blank(cell: Cell) -> bool:
    return isinstance(cell, str) and BLANK.fullmatch(cell) is not None


def is_missing(cell: Cell) -> bool:
    return isinstance(cell, str) and MISSING.fullmatch(cell) is not None


def is_working(header: str) -> bool:
    """Return whether a header or title may belong to a calculation and not to the data."""
    return bool(re.fullmatch(r"k(?: \d+)?|top \d+", spaced(header))) or any(
        said(header) for said in (WORKING, MAYBE_WORKING, RANK)
    )


def announces_working(title: str) -> bool:
    """Return whether a title such as "Sorted by distance" ends the data."""
    return (is_working(title) or SORTED(title) or SCALED(title)) and not NEW(title)
