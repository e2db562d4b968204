"""The bar chart of speed against hand-written C."""

LEFT, TOP, WIDTH, ROW = 130, 44, 440, 26


def bars(ratios: dict[str, float]) -> str:
    """An SVG picture with a bar for each workload and a line at 1."""
    unit, bottom = WIDTH / max(1.0, *ratios.values()), TOP + ROW * len(ratios)
    shapes = [
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{LEFT}" y="24" font-weight="bold">Speed of esmc over hand-written C, one thread</text>',
    ]
    for k, (name, ratio) in enumerate(ratios.items()):
        y = TOP + ROW * k
        shapes += [
            f'<text x="{LEFT - 8}" y="{y + 14}" text-anchor="end">{name}</text>',
            f'<rect x="{LEFT}" y="{y}" width="{ratio * unit:.1f}" height="{ROW - 7}" fill="#2f6f9f"/>',
            f'<text x="{LEFT + max(ratio, 1) * unit + 6:.1f}" y="{y + 14}">{ratio:.2f}</text>',
        ]
    shapes += [
        f'<path d="M{LEFT + unit:.1f} {TOP - 6}V{bottom}" stroke="#c0392b" stroke-dasharray="4 3"/>',
        f'<text x="{LEFT + unit:.1f}" y="{bottom + 16}" text-anchor="middle" fill="#c0392b">C</text>',
    ]
    size = f'width="{LEFT + WIDTH + 60}" height="{bottom + 28}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([head, *shapes, "</svg>\n"])
