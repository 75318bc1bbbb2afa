"""XMP packets: what a new picture may inherit from its background's, and what it adds."""

import re
from xml.dom import minidom
from xml.parsers.expat import ExpatError

NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "Iptc4xmpExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
}
_EMPTY = (
    f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{NAMESPACES["rdf"]}"/></x:xmpmeta>'
)
_HEADER = '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>'
_TRAILER = '<?xpacket end="w"?>'

_PRIVATE_NAMES = re.compile(r"gps|latitude|longitude|altitude|filepath", re.IGNORECASE)
_STALE_NAMES = {"Orientation", "Thumbnails", "DocumentAncestors", "HasExtendedXMP"}
_STALE_NAMESPACES = (
    "http://ns.adobe.com/xap/1.0/mm/",  # The old file's history, with its authors' folders.
    "http://ns.adobe.com/camera-raw-settings/",  # A crop and a look that would be applied again.
    "http://ns.adobe.com/hdr-gain-map/",  # These two describe pictures appended to the old file.
    "http://ns.google.com/photos/1.0/",
)


class Packet:
    """It never holds a position, nor what was true only of the file that it came from."""

    def __init__(self, content: bytes | None = None) -> None:
        """Raises ValueError if `content` is not XMP."""
        try:
            self._document = minidom.parseString((content or _EMPTY.encode()).strip(b"\0 \n"))
            self._root = self._document.getElementsByTagNameNS(NAMESPACES["rdf"], "RDF")[0]
            _prune(self._root)
        except (ExpatError, LookupError, RecursionError) as error:
            raise ValueError("not XMP") from error

    def __bytes__(self) -> bytes:
        top = self._document.documentElement
        return (
            f"{_HEADER}{top.toxml()}{_TRAILER}".encode() if top and self._root.childNodes else b""
        )

    def get(self, name: str) -> str:
        """A property's text, or its first item's. `name` has one of `NAMESPACES`' prefixes."""
        for node in self._nodes(name):
            if isinstance(node, minidom.Attr):
                return node.value
            holder = next(iter(node.getElementsByTagNameNS(NAMESPACES["rdf"], "li")), node)
            texts = (child.data for child in holder.childNodes if isinstance(child, minidom.Text))
            return "".join(texts) or node.getAttributeNS(NAMESPACES["rdf"], "resource")
        return ""

    def set(self, name: str, text: str, container: str | None = None) -> None:
        """`container` is `Alt` for a text that has languages, and `Seq` for a list."""
        for node in self._nodes(name):
            _remove(node)
        description = self._add(self._root, "rdf:Description")
        description.setAttribute("rdf:about", "")
        for prefix in ("rdf", name.partition(":")[0]):
            description.setAttribute(f"xmlns:{prefix}", NAMESPACES[prefix])
        holder = self._add(description, name)
        if container:
            holder = self._add(self._add(holder, f"rdf:{container}"), "rdf:li")
        if container == "Alt":
            holder.setAttribute("xml:lang", "x-default")
        holder.appendChild(self._document.createTextNode(text))

    def _add(self, parent: minidom.Element, name: str) -> minidom.Element:
        child = self._document.createElementNS(NAMESPACES[name.partition(":")[0]], name)
        parent.appendChild(child)
        return child

    def _nodes(self, name: str) -> list[minidom.Element | minidom.Attr]:
        """A property may be written as an element or as an attribute."""
        prefix, _, local = name.partition(":")
        return [
            node
            for description in _children(self._root)
            for node in _parts(description)
            if (node.namespaceURI, node.localName) == (NAMESPACES[prefix], local)
        ]


def _prune(element: minidom.Element) -> None:
    for node in _parts(element):
        name, namespace = node.localName or "", node.namespaceURI or ""
        stale = name in _STALE_NAMES or namespace.startswith(_STALE_NAMESPACES)
        if node.prefix != "xmlns" and (stale or _PRIVATE_NAMES.search(name)):
            _remove(node)
        elif isinstance(node, minidom.Element):
            _prune(node)


def _children(element: minidom.Element) -> list[minidom.Element]:
    return [child for child in element.childNodes if isinstance(child, minidom.Element)]


def _parts(element: minidom.Element) -> list[minidom.Element | minidom.Attr]:
    return [*_children(element), *element.attributes.values()]


def _remove(node: minidom.Element | minidom.Attr) -> None:
    if isinstance(node, minidom.Element) and node.parentNode:
        node.parentNode.removeChild(node)
    elif isinstance(node, minidom.Attr) and node.ownerElement:
        node.ownerElement.removeAttributeNode(node)
