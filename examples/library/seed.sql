CREATE TABLE members (card INTEGER PRIMARY KEY, name TEXT, fine REAL);
CREATE TABLE books (title TEXT PRIMARY KEY COLLATE NOCASE, author TEXT);
CREATE TABLE loans (id TEXT PRIMARY KEY, card INTEGER, title TEXT COLLATE NOCASE, due TEXT, renewals INTEGER);
CREATE TABLE holds (id TEXT PRIMARY KEY, card INTEGER, title TEXT COLLATE NOCASE, placed_at TEXT, UNIQUE (card, title));

INSERT INTO members VALUES
  (101, 'Amara', 0), (102, 'Bruno', 0), (103, 'Chen', 0), (104, 'Dalia', 4.5), (105, 'Emil', 0);

INSERT INTO books VALUES
  ('Emma', 'Jane Austen'), ('Persuasion', 'Jane Austen'), ('Dracula', 'Bram Stoker'),
  ('Frankenstein', 'Mary Shelley'), ('Ivanhoe', 'Walter Scott'), ('Kim', 'Rudyard Kipling'),
  ('Middlemarch', 'George Eliot'), ('Ulysses', 'James Joyce'), ('Walden', 'Henry Thoreau');

INSERT INTO loans VALUES
  ('L1', 101, 'Emma', '2030-03-04', 0),
  ('L2', 102, 'Dracula', '2030-03-06', 0),
  ('L3', 102, 'Walden', '2030-03-08', 0),
  ('L4', 105, 'Ivanhoe', '2030-03-19', 2),
  ('L5', 105, 'Kim', '2030-03-11', 0);

INSERT INTO holds VALUES
  ('H1', 103, 'Ulysses', '2030-02-20 10:00:00'),
  ('H2', 103, 'Persuasion', '2030-02-21 16:30:00');
