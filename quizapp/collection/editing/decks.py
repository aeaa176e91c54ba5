"""Create and rename decks."""

from dataclasses import replace
from importlib import resources
from pathlib import Path

from quizapp.collection.collection import Collection
from quizapp.collection.deck_tree import DeckNode, get_name_parts
from quizapp.collection.editing.document import DeckDocument
from quizapp.collection.editing.read_only import is_read_only
from quizapp.collection.editing.transaction import EditTransaction, begin_edit
from quizapp.collection.names import parse_deck_name
from quizapp.collection.source_paths import DECK_FILE_EXTENSIONS, get_source_name, to_absolute_path
from quizapp.config import DECK_NAME_SEPARATOR, format_renamed_deck_options, read_settings
from quizapp.errors import QuizappError
from quizapp.storage.decks import DeckFile
from quizapp.storage.exams import rename_plan_decks


def open_or_create_deck(transaction: EditTransaction, full_name: str) -> DeckDocument:
    """Return the document of the deck `full_name`. It is new if there is no such deck, or it only groups subdecks."""
    collection, full_name = transaction.collection, DECK_NAME_SEPARATOR.join(parse_deck_name(full_name))
    if not (deck := collection.deck_tree.find_deck_by_full_name(full_name)):
        return transaction.create_document(full_name)
    if deck.files or is_read_only(collection, deck):
        return transaction.open_document(deck.get_subtree_files()[0])
    return transaction.create_document(deck.name)


def resolve_deck_file_argument(collection: Collection, argument: str) -> DeckNode | None:
    """Return the deck whose file is `argument`, or None if that is not the path of a Markdown file.

    Raise QuizappError if it is a file that the collection does not list.
    """
    if not (argument.lower().endswith(DECK_FILE_EXTENSIONS) and (path := to_absolute_path(argument)).is_file()):
        return None
    if deck := collection.find_deck_at_path(path):
        return deck
    raise QuizappError(f"{path} is no deck of the collection: it is not added, is a draft or has no cards.")


def create_deck(collection: Collection, name: str) -> DeckNode:
    """Create an empty deck with the full name `name`. Raise QuizappError if it exists."""
    full_name = DECK_NAME_SEPARATOR.join(parse_deck_name(name))
    with begin_edit(collection) as transaction:
        _reject_existing_names(collection, [full_name])
        transaction.create_document(full_name)
        transaction.commit()
    return collection.deck_tree.find_deck(full_name)


def rename_deck(collection: Collection, deck: DeckNode, name: str) -> DeckNode:
    """Give `deck` the full name `name`, with its subdecks, options and plans. No file is renamed."""
    old_parts, new_parts = deck.name_parts, parse_deck_name(name)
    if not old_parts:
        raise QuizappError("Choose one deck to rename.")
    with begin_edit(collection) as transaction:
        nodes = collection.deck_tree.find_deck(deck.name).walk()
        parts_by_node = {node: new_parts + node.name_parts[len(old_parts) :] for node in nodes}
        new_names = {node.name: DECK_NAME_SEPARATOR.join(parts) for node, parts in parts_by_node.items()}
        if any(parse_deck_name(new_names[node.name]) != parts for node, parts in parts_by_node.items()):
            raise QuizappError(f"Invalid deck name {name!r}: the name of a parent deck cannot end with a colon.")
        _reject_existing_names(collection, list(new_names.values()), ignored_names=list(new_names))
        for node, parts in parts_by_node.items():
            for deck_file in node.files if parts != node.name_parts else ():
                declared_name = _get_declared_name(collection, deck_file, parts)
                transaction.open_document(deck_file).text.set_setting("name", declared_name)
        config_path = collection.paths.config_path
        if not new_names.keys().isdisjoint(read_settings(config_path).decks):
            transaction.write_file(config_path, format_renamed_deck_options(config_path, new_names).encode())
        rename_plan_decks(collection.db, old_parts, new_parts)
        transaction.commit()
    collection.settings = read_settings(config_path)
    return collection.deck_tree.find_deck(new_names[deck.name])


def create_starter_deck(name: str) -> Path:
    """Write the example deck to the path `name`, adding `.md` if needed. Raise QuizappError if the file exists."""
    if Path(name.strip()).name in ("", "..") or name.endswith("/"):
        raise QuizappError("Give the deck a name, as in `quizapp new week1`.")
    path = Path(name if name.lower().endswith(DECK_FILE_EXTENSIONS) else f"{name}.md")
    if name.startswith("~"):
        path = to_absolute_path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write(resources.read_binary("quizapp.collection", "starter_deck.md"))
    except FileExistsError as error:
        raise QuizappError(f"{path} already exists. Choose another name.") from error
    return path


def _reject_existing_names(collection: Collection, names: list[str], ignored_names: list[str] | None = None) -> None:
    """Raise QuizappError if a deck other than `ignored_names` has one of `names`, ignoring case."""
    folded_names, ignored = {name.casefold() for name in names}, set(ignored_names or ())
    for deck in collection.deck_tree.root.walk():
        if deck.name.casefold() in folded_names and deck.name not in ignored:
            raise QuizappError(f"There is already a deck named {deck.name!r}. To merge two decks, move the cards.")


def _get_declared_name(collection: Collection, deck_file: DeckFile, parts: tuple[str, ...]) -> str:
    """Return the shortest `name` setting that gives `deck_file` the full name `parts`."""
    source_name = get_source_name(collection.sources_by_id[deck_file.source_id])
    names = (DECK_NAME_SEPARATOR.join(parts[start:]) for start in reversed(range(len(parts))))
    return next(
        (name for name in names if tuple(get_name_parts(replace(deck_file, name=name), source_name)) == parts),
        DECK_NAME_SEPARATOR.join(("", *parts)),
    )
