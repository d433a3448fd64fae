"""Draws people as SVG, since no photograph is ours. They are lifelike enough for the detector."""

from dataclasses import dataclass

WIDTH, HEIGHT = 1280, 694


@dataclass
class Person:
    x: float
    y: float
    scale: float
    roll: float  # degrees
    turn: float  # how far the features sit to one side, in the face's own units
    skin: str
    hair: str
    shirt: str
    long_hair: bool = False


def eye(x: float, side: int, hair: str) -> str:
    return f"""<g transform="translate({x} -8) scale({side} 1)">
<ellipse cy="-3" rx="21" ry="13" fill="#301008" opacity=".22" filter="url(#soft)"/>
<path d="M-14 1Q-2 -11 15 0Q2 9 -14 1" fill="#f3eee9"/>
<circle cy="-1" r="6.2" fill="#4a3020"/><circle cy="-1" r="3" fill="#080504"/>
<circle cx="{-2 * side}" cy="-3" r="1.3" fill="#fff"/>
<path d="M-14 1Q-2 -11 16 0" fill="none" stroke="#21120c" stroke-width="2.2"/>
<path d="M-17 -16Q3 -28 23 -15Q3 -21 -17 -12Z" fill="{hair}"/></g>"""


def draw_person(person: Person) -> str:
    """A face is 140 units wide, about the origin."""
    head = "M-68 -25C-70 -108 70 -108 68 -25C68 35 45 94 0 96C-45 94 -68 35 -68 -25"
    back = "M-80 -30C-85 -140 85 -140 80 -30L92 125H-92Z" if person.long_hair else ""
    return f"""<g transform="translate({person.x} {person.y}) scale({person.scale})">
<path transform="rotate({person.roll / 2})" d="{back}" fill="{person.hair}"/>
<path d="M-165 900V215Q-160 140 -40 122H40Q160 140 165 215V900" fill="{person.shirt}"/>
<path d="M-34 60V124Q0 160 34 124V60" fill="{person.skin}"/>
<path d="M-34 60V100Q0 128 34 100V60" fill="#301008" opacity=".3"/>
<g transform="rotate({person.roll})">
<g fill="{person.skin}"><ellipse cx="-68" cy="4" rx="9" ry="18"/>
<ellipse cx="68" cy="4" rx="9" ry="18"/><path d="{head}"/></g>
<path d="{head}" fill="url(#shade)"/>
<g transform="translate({person.turn} 0)">
{eye(-29, -1, person.hair)}{eye(29, 1, person.hair)}
<g transform="translate({person.turn / 3} 0)" fill="#301008">
<path d="M-8 -6L-17 29Q0 40 17 29L8 -6L9 24H-9Z" opacity=".3" filter="url(#soft)"/>
<ellipse cx="-8" cy="30" rx="4.5" ry="2.4" opacity=".65"/>
<ellipse cx="8" cy="30" rx="4.5" ry="2.4" opacity=".65"/></g>
<path d="M-26 53Q-8 46 0 49Q8 46 26 53Q0 76 -26 53" fill="#9c3f3c" opacity=".8"/>
<path d="M-26 53Q0 61 26 53" fill="none" stroke="#401412" stroke-width="2"/></g>
<path d="M-71 -8C-92 -138 92 -138 71 -8Q62 -52 34 -64Q-10 -46 -56 -52Q-66 -36 -71 -8"
fill="{person.hair}"/></g></g>"""


def draw_scene(seconds: float) -> str:
    people = [
        Person(455 - 25 * seconds, 255, 0.62, -5, 5, "#e9bc98", "#8a5a2b", "#7c8f6b", True),
        Person(865 + 25 * seconds, 245, 0.55, 6, -5, "#c68d62", "#191412", "#c9a24d"),
        Person(215 + 8 * seconds, 340, 1.2, 9, 9, "#a56b45", "#17110e", "#3f6c8f"),
        Person(1085, 355, 1.1, -11, -9, "#f0c8a8", "#4a2c1a", "#a4504a", True),
        Person(655, 350, 1.45, 3 * seconds, 0, "#dca67e", "#2b1c14", "#38465c"),
    ]
    return f"""<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}">
<filter id="soft" x="-1" y="-1" width="3" height="3"><feGaussianBlur stdDeviation="3"/></filter>
<radialGradient id="shade" cy=".45" r=".6"><stop offset=".3" stop-color="#fff" stop-opacity=".12"/>
<stop offset="1" stop-color="#301008" stop-opacity=".35"/></radialGradient>
<linearGradient id="wall" x2="0" y2="1"><stop stop-color="#39424e"/>
<stop offset="1" stop-color="#6b7785"/></linearGradient>
<rect width="100%" height="100%" fill="url(#wall)"/>{"".join(map(draw_person, people))}</svg>"""
