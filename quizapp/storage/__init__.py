"""The SQLite database: its schema, its connection and every query.

Infrastructure:
    schema            tables and column types
    database          connection, transactions and error translation
    lifecycle         opening, migration, snapshots and the data directory lock
    backup_files      backup file names
    conflicts         detection of a database that another program replaced
    sessions          markers of the hosts that have the collection open
    raw_driver        the raw-driver fast paths: multi-row inserts and prepared statements

Queries:
    decks             sources and deck files
    cards             card text, for review, search, import and export
    shared_blocks     the text that sibling cards share
    card_index        reads and writes that synchronize cards with their deck files
    card_states       the current scheduling state of each card, and the definitions of "active" and "new"
    queues            due, new and final review candidates
    practice          drill and exam candidates
    plan_cards        answer times and candidates for a time budget
    lessons           lessons that were read
    review_log        writes to the review log: append, undo and rebuild
    review_history    reads of the review log
    history_transfer  import and export of the review log as numpy columns
    log_sync          the review log as sync reads and writes it
    imported_review_sync  the same for imported reviews, as numpy columns
    sync_files        the files at the sync target that this collection holds
    memory            log entries for the memory model, and optimizer runs
    memory_columns    the same entries as numpy columns
    stats             card counts and the daily rollup
    exams             mock exams and exam plans

A query is built inside the function that runs it, so importing a module stays cheap. A query that runs once per card,
per deck or per key press is built by a `@cache` function and takes its values as bound parameters.
"""
