;;; definitions
(class name: (_) @name) @definition.class
(module name: (_) @name) @definition.module
(method name: (_) @name) @definition.function
(singleton_method name: (_) @name) @definition.function
(alias name: (_) @name) @definition.function
(assignment left: (constant) @name) @definition.constant
((call !receiver method: (identifier) @_macro arguments: (argument_list (simple_symbol) @name)) @definition.field
  (#any-of? @_macro "attr_accessor" "attr_reader" "attr_writer"))
((call !receiver method: (identifier) @_macro arguments: (argument_list . (simple_symbol) @name)) @definition.field
  (#any-of? @_macro "attribute" "belongs_to" "has_one" "has_many" "has_and_belongs_to_many" "enum"))
((call
  !receiver
  method: (identifier) @_macro
  arguments: (argument_list . [(simple_symbol) @name (pair key: (_) @name)])) @definition.function
  (#any-of? @_macro "scope" "task" "define_method"))
((call method: (identifier) @_macro arguments: (argument_list . [(simple_symbol) (string)] @name)) @definition.table
  (#eq? @_macro "create_table"))
((call
  receiver: (identifier) @_table
  method: (identifier) @_type
  arguments: (argument_list . [(simple_symbol) (string)] @name)) @definition.field
  (#eq? @_table "t") (#not-eq? @_type "index"))

;;; bases
(superclass [(constant) (scope_resolution)] @base)
((call !receiver method: (identifier) @_mixes arguments: (argument_list [(constant) (scope_resolution)] @base))
  (#any-of? @_mixes "include" "extend" "prepend"))

;;; imports
((call method: (identifier) @_loader arguments: (argument_list . (string . (string_content) @module .))) @import
  (#any-of? @_loader "require" "require_dependency"))
((call method: (identifier) @_loader arguments: (argument_list . (string . (string_content) @module .))) @import
  (#eq? @_loader "require_relative") (#set! prefix "./"))

;;; strings
(string) @string
