"""Word lists in English, Spanish, Portuguese, Italian and Russian, spelled as `terms.fold` leaves them."""

# "One" is also an article or a pronoun in all five languages, so alone it is never a figure.
ONE = frozenset(["one", "un", "uno", "una", "um", "uma", "один", "одна", "одного", "одну"])

_FILLERS = """
    a an the of to in on at by for from with as into about and or but if then than that this these those it
    its is are was were be been being am do does did has have had will would can could shall should may
    might must i me my we us our you your he him his she her they them their there here who whom whose what
    which when where why how s t ll re ve d m so also any some such please just very each per
    el la los las unos unas de del al en con por para y e o u que se su sus tu tus mi mis es son esta estan
    este esto lo le les te como cual cuando donde hay ser pero cada puede puedes
    os da das dos na nas nos ao aos em com pelo pela ou seu sua seus suas meu minha sao voce qual quando
    onde mas pode
    il gli di dei della delle degli dell dal dalla nel nella nell sul sulla alla alle all ai ed che si ci ti
    suo tuo tua mio mia sono come dove ma l puo puoi ogni
    в во на с со к по о об от из у за для и а но или что это как где когда вы вас вам ваш мы нас наш я мне
    он она они его ее их же ли бы можно
"""
FILLERS = frozenset(_FILLERS.split()) | ONE
# In capitals, these fillers are names.
ACRONYMS = ("IT", "US", "WHO")

YES = frozenset(["yes", "si", "sim", "да"])
NO = frozenset(["no", "nao", "нет"])

_NEGATIONS = """
    no not never cannot without nor neither don doesn didn isn aren wasn weren hasn haven couldn shouldn mustn
    nunca sin ni nao sem nem non senza не нет нельзя без ни
"""
NEGATIONS = frozenset(_NEGATIONS.split())

# Words that mean something else in another of the languages ("dos", "once", "sei", "due") are left out.
_NUMBERS = """
    0 zero cero ноль
    2 two dois duas два две двух
    3 three tres tre три трех
    4 four cuatro quatro quattro четыре четырех
    5 five cinco cinque пять пяти
    6 six seis шесть шести
    7 seven siete sete sette семь
    8 eight ocho oito otto восемь восьми
    9 nine nueve nove девять девяти
    10 ten diez dez dieci десять десяти
    11 eleven onze undici одиннадцать
    12 twelve doce doze dodici двенадцать двенадцати
    13 thirteen trece treze tredici тринадцать
    14 fourteen catorce catorze quattordici четырнадцать четырнадцати
    15 fifteen quince quinze quindici пятнадцать пятнадцати
    16 sixteen dieciseis dezesseis sedici шестнадцать
    17 seventeen diecisiete dezessete diciassette семнадцать
    18 eighteen dieciocho dezoito diciotto восемнадцать
    19 nineteen diecinueve dezenove diciannove девятнадцать
    20 twenty veinte vinte venti двадцать двадцати
    21 veintiuno veintiun ventuno
    22 veintidos ventidue
    23 veintitres ventitre
    24 veinticuatro ventiquattro
    25 veinticinco venticinque
    26 veintiseis ventisei
    27 veintisiete ventisette
    28 veintiocho ventotto
    29 veintinueve ventinove
    30 thirty treinta trinta trenta тридцать тридцати
    40 forty cuarenta quarenta quaranta сорок сорока
    50 fifty cincuenta cinquenta cinquanta пятьдесят пятидесяти
    60 sixty sesenta sessenta sessanta шестьдесят шестидесяти
    70 seventy setenta settanta семьдесят
    80 eighty ochenta oitenta ottanta восемьдесят
    90 ninety noventa novanta девяносто девяноста
"""
NUMBER_WORDS = {
    word: int(line.split()[0]) for line in _NUMBERS.strip().splitlines() for word in line.split()[1:]
}

# Each line is one unit. A figure that keeps its number and changes its unit is another figure.
_UNITS = """
    second seconds secs segundos secondi секунд секунды
    minute minutes min mins minuto minutos minuti минута минуты минут
    hour hours hr hrs hora horas ora ore час часа часов
    day days dia dias giorno giorni день дня днеи
    week weeks semana semanas settimana settimane неделя недели недель неделю
    month months mes meses mese mesi месяц месяца месяцев
    year years ano anos anno anni год года лет году
    kb kilobyte kilobytes кб
    mb megabyte megabytes мб
    gb gigabyte gigabytes гб
    tb terabyte terabytes тб
    kbps kilobit kilobits
    mbps megabit megabits
    gbps gigabit gigabits
    mm millimeter millimeters millimetre millimetres milimetros мм
    cm centimeter centimeters centimetre centimetres centimetros centimetri
    meter meters metre metres metros metri метра метров
    km kilometer kilometers kilometre kilometres kilometros quilometros chilometri км
    inch inches pulgadas polegadas pollici
    feet foot ft
    mile miles milla millas milhas miglia миль
    mg milligram milligrams мг
    gram grams gramos gramas grammi граммов
    kg kilo kilos kilogram kilograms kilogramos quilos chili кг
    tonne tonnes toneladas tonnellate тонн
    lb lbs
    oz ounce ounces
    ml milliliter milliliters millilitre millilitres мл
    liter liters litre litres litro litros litri литра литров
    °c celsius
    °f fahrenheit
    % percent ciento cento процент процента процентов
    $ usd dollar dollars dolar dolares dollari долларов
    € eur euro euros евро
    £ gbp
"""
UNITS = {word: line.split()[0] for line in _UNITS.strip().splitlines() for word in line.split()}

# The units that can be converted, with their names in the units library.
_NAMED_ALIKE = """
    second minute hour day week month year mm cm meter km inch feet mile mg gram kg tonne lb oz ml liter
"""
MEASURES = {unit: unit for unit in _NAMED_ALIKE.split()} | {
    "kb": "kB",
    "mb": "MB",
    "gb": "GB",
    "tb": "TB",
    "kbps": "kbit/s",
    "mbps": "Mbit/s",
    "gbps": "Gbit/s",
    "°c": "degC",
    "°f": "degF",
}

# The beginnings of words that, beside the same figure, make it another figure.
CONTRARIES = (
    (
        ("working", "business", "laborab", "habil", "uteis", "util", "lavorativ", "рабоч"),
        ("calendar", "natural", "corrid", "solar", "календар"),
    ),
    (("least", "minim", "almeno", "миним"), ("most", "maxim", "massim", "максим")),
)
