;;; definitions
(function_item name: (_) @name) @definition.function
(function_signature_item name: (_) @name) @definition.function
(macro_definition name: (_) @name) @definition.function
(struct_item name: (_) @name) @definition.type
(enum_item name: (_) @name) @definition.type
(union_item name: (_) @name) @definition.type
(trait_item name: (_) @name) @definition.type
(type_item name: (_) @name) @definition.type
(associated_type name: (_) @name) @definition.type
(mod_item name: (_) @name) @definition.namespace
(const_item name: (_) @name) @definition.constant
(static_item name: (_) @name) @definition.constant
(field_declaration name: (_) @name) @definition.field
(enum_variant name: (_) @name) @definition.member
(impl_item type: (_) @name) @scope
((attribute_item) @_attribute . (mod_item body: (_)) @tests (#eq? @_attribute "#[cfg(test)]"))
; The body of a macro is not parsed, so its items are known by their keywords.
(token_tree "fn" . (identifier) @name @definition.function)
(token_tree ["struct" "enum" "trait" "type"] . (identifier) @name @definition.type)
((token_tree ["const" "static"] . (identifier) @name @definition.constant) (#not-eq? @name "ref"))
((token_tree "static" . (identifier) @_ref . (identifier) @name @definition.constant) (#eq? @_ref "ref"))

;;; bases
(impl_item trait: (_) @base)
(trait_item bounds: (trait_bounds [(type_identifier) (scoped_type_identifier) (generic_type)] @base))

;;; imports
((use_declaration argument: [
  (identifier) @path
  (scoped_identifier) @path
  (use_as_clause path: (_) @path alias: (_) @alias)
  (use_wildcard) @path]) @import
  (#set! separator "::"))
((use_list [
  (identifier) @path
  (self) @path
  (scoped_identifier) @path
  (use_as_clause path: (_) @path alias: (_) @alias)
  (use_wildcard) @path])
  (#set! separator "::"))
(scoped_use_list path: (_) @prefix) @group
(use_declaration) @statement
((mod_item name: (_) @module @alias !body) @import (#set! prefix "self::"))
(extern_crate_declaration name: (_) @module @alias) @import

;;; strings
(string_literal) @string
