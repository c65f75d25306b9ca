"""Converts HTML to Markdown, so that one parser serves both."""

IGNORED_TAGS = ("head", "title", "script", "style", "nav", "footer", "noscript", "template", "svg")


def markdown_of(html: str) -> str:
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    page = BeautifulSoup(html, "html.parser")
    for element in page.find_all(IGNORED_TAGS):
        element.decompose()
    converter = MarkdownConverter(
        heading_style="atx",
        sup_symbol="<sup>",
        table_infer_header=True,
        strip=["a", "img"],
        escape_asterisks=False,
        escape_underscores=False,
    )
    return str(converter.convert_soup(page)).strip()


def title_of(html: str) -> str:
    from bs4 import BeautifulSoup
    from bs4.filter import SoupStrainer

    title = BeautifulSoup(html, "html.parser", parse_only=SoupStrainer("title")).title
    return " ".join(title.get_text().split()) if title else ""
