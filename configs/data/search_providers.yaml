# The providers behind WebSearch. Those that are set up are tried in this order, until one answers.
#
#   variable   the key or address that sets the provider up, from api_keys.toml or the environment
#   base       its address; `base_variable` names the variable that replaces it
#   tool       an HTTP tool as in tools.json, with an endpoint below `base`. Its one open parameter takes the query
#   results    where the list of results is in the reply. In `group.list`, an absent group has none
#   excerpt    a result's own summary of the page. The address is always `url`
#   trouble    a field that, in a reply without results, shows that the search itself failed
#   operators  characters that make a word a search operator, and are stripped from it
#   hints      what a status means
- name: SearXNG
  variable: SEARXNG_URL
  base_variable: SEARXNG_URL
  tool:
    endpoint: /search
    parameters: {q: {required: true}, format: {default: json}}
  results: results
  excerpt: content
  trouble: unresponsive_engines
  operators: "!:?<"
  hints:
    403: add json to search.formats in its settings.yml
    429: its limiter takes Blueprint for a bot; allow this address in its limiter.toml

- name: Tavily
  variable: TAVILY_API_KEY
  base: https://api.tavily.com
  base_variable: BLUEPRINT_TAVILY_URL
  tool:
    endpoint: /search
    method: POST
    headers: {Authorization: "Bearer ${TAVILY_API_KEY}"}
    parameters: {query: {required: true}, max_results: {default: 8}, search_depth: {default: basic}}
  results: results
  excerpt: content
  hints:
    401: check TAVILY_API_KEY
    432: the plan's limit is used up
    433: the pay-as-you-go limit is used up

- name: Brave
  variable: BRAVE_API_KEY
  base: https://api.search.brave.com
  base_variable: BLUEPRINT_BRAVE_URL
  tool:
    endpoint: /res/v1/web/search
    headers: {X-Subscription-Token: "${BRAVE_API_KEY}", Accept: application/json}
    parameters: {q: {required: true}, count: {default: 8}, result_filter: {default: web}, text_decorations: {default: false}}
  results: web.results
  excerpt: description
  trouble: error
  hints:
    401: check BRAVE_API_KEY
    422: check BRAVE_API_KEY

- name: Exa
  variable: EXA_API_KEY
  base: https://api.exa.ai
  base_variable: BLUEPRINT_EXA_URL
  tool:
    endpoint: /search
    method: POST
    headers: {x-api-key: "${EXA_API_KEY}"}
    parameters: {query: {required: true}, numResults: {default: 8}, contents: {default: {text: {maxCharacters: 1200}}}}
  results: results
  excerpt: text
  hints:
    401: check EXA_API_KEY
    402: the account's credits are used up
