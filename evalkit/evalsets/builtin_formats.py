"""The number formats that a workbook names only by an id, where openpyxl lacks or miswrites them.

Ids 27-36 and 50-58 depend on the language of Excel (ECMA-376 part 1, section 18.8.30).
"""

import re

_MENDED = {
    44: r'_("$"* #,##0.00_);_("$"* \(#,##0.00\);_("$"* "-"??_);_(@_)',
    47: "mm:ss.0",
}

EAST_ASIAN = (*range(27, 37), *range(50, 59))

# By the character set that a font states, which is all that a file records of that language.
_BY_CHARSET = {
    128: {  # Japanese
        "[$-411]ge.m.d": (27, 36, 50, 57),
        "[$-411]ggge年m月d日": (28, 29, 51, 54, 58),
        "m/d/yy": (30,),
        "yyyy年m月d日": (31,),
        "h時mm分": (32,),
        "h時mm分ss秒": (33,),
        "yyyy年m月": (34, 52, 55),
        "m月d日": (35, 53, 56),
    },
    129: {  # Korean
        "yyyy年 mm月 dd日": (27, 36, 50, 57),
        "mm-dd": (28, 29, 51, 54, 58),
        r"mm\-dd\-yy": (30,),
        "yyyy년 mm월 dd일": (31,),
        "h시 mm분": (32,),
        "h시 mm분 ss초": (33,),
        "yyyy-mm-dd": (34, 35, 52, 53, 55, 56),
    },
    134: {  # Simplified Chinese
        "yyyy年m月": (27, 36, 50, 52, 57),
        "m月d日": (28, 29, 51, 53, 54, 58),
        "m-d-yy": (30,),
        "yyyy年m月d日": (31,),
        "h时mm分": (32,),
        "h时mm分ss秒": (33,),
        "上午/下午h时mm分": (34, 55),
        "上午/下午h时mm分ss秒": (35, 56),
    },
    136: {  # Traditional Chinese
        "[$-404]e/m/d": (27, 36, 50, 57),
        "[$-404]e年m月d日": (28, 29, 51, 54, 58),
        "m/d/yy": (30,),
        "yyyy年m月d日": (31,),
        "hh時mm分": (32,),
        "hh時mm分ss秒": (33,),
        "上午/下午hh時mm分": (34, 52, 55),
        "上午/下午hh時mm分ss秒": (35, 53, 56),
    },
}


def list_formats(styles: bytes) -> dict[int, str]:
    """The codes by id, for a workbook with this styles.xml. `General` shows a date in ISO form."""
    from openpyxl.styles.numbers import BUILTIN_FORMATS

    charsets = set(map(int, re.findall(rb'charset val="(\d{1,3})"', styles))) & _BY_CHARSET.keys()
    local = _BY_CHARSET[charsets.pop()] if len(charsets) == 1 else {"General": EAST_ASIAN}
    return {**BUILTIN_FORMATS, **_MENDED, **{n: code for code, ids in local.items() for n in ids}}
