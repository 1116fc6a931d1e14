"""The demo's vocabulary. Each English word has one German translation, and the reverse.

Any change here changes the corpus: raise `corpus.VERSION`.
"""

# English; the German with its article; the German plural. An irregular English plural follows a slash.
PEOPLE = """
    teacher der Lehrer Lehrer, doctor der Arzt Ärzte, farmer der Bauer Bauern, baker der Bäcker Bäcker,
    driver der Fahrer Fahrer, painter der Maler Maler, singer der Sänger Sänger, waiter der Kellner Kellner,
    student der Student Studenten, soldier der Soldat Soldaten, neighbour der Nachbar Nachbarn,
    brother der Bruder Brüder, uncle der Onkel Onkel, friend der Freund Freunde, guest der Gast Gäste,
    gardener der Gärtner Gärtner, worker der Arbeiter Arbeiter, boy der Junge Jungen, man/men der Mann Männer,
    woman/women die Frau Frauen, sister die Schwester Schwestern, daughter die Tochter Töchter,
    mother die Mutter Mütter, aunt die Tante Tanten, queen die Königin Königinnen,
    actress die Schauspielerin Schauspielerinnen, child/children das Kind Kinder, girl das Mädchen Mädchen,
    father der Vater Väter, dancer der Tänzer Tänzer, judge der Richter Richter, captain der Kapitän Kapitäne,
    lawyer der Anwalt Anwälte, princess die Prinzessin Prinzessinnen
"""
ANIMALS = """
    dog der Hund Hunde, tiger der Tiger Tiger, monkey der Affe Affen, donkey der Esel Esel, bird der Vogel Vögel,
    elephant der Elefant Elefanten, cat die Katze Katzen, goat die Ziege Ziegen, duck die Ente Enten,
    mouse/mice die Maus Mäuse, turtle die Schildkröte Schildkröten, horse das Pferd Pferde,
    rabbit das Kaninchen Kaninchen, camel das Kamel Kamele, chicken das Huhn Hühner,
    frog der Frosch Frösche, snake die Schlange Schlangen, squirrel das Eichhörnchen Eichhörnchen
"""
THINGS = """
    table der Tisch Tische, chair der Stuhl Stühle, mirror der Spiegel Spiegel, basket der Korb Körbe,
    suitcase der Koffer Koffer, carpet der Teppich Teppiche, spoon der Löffel Löffel, plate der Teller Teller,
    pencil der Bleistift Bleistifte, helmet der Helm Helme, bucket der Eimer Eimer, bottle die Flasche Flaschen,
    candle die Kerze Kerzen, jacket die Jacke Jacken, guitar die Gitarre Gitarren, ladder die Leiter Leitern,
    blanket die Decke Decken, camera die Kamera Kameras, shovel die Schaufel Schaufeln,
    bicycle das Fahrrad Fahrräder, picture das Bild Bilder, knife/knives das Messer Messer, shirt das Hemd Hemden,
    pillow das Kissen Kissen, dress das Kleid Kleider, towel das Handtuch Handtücher, book das Buch Bücher,
    hammer der Hammer Hämmer, ticket die Fahrkarte Fahrkarten, trumpet die Trompete Trompeten,
    necklace die Halskette Halsketten, parcel das Paket Pakete
"""
FOODS = """
    apple der Apfel Äpfel, cake der Kuchen Kuchen, mushroom der Pilz Pilze, peach der Pfirsich Pfirsiche,
    pumpkin der Kürbis Kürbisse, potato/potatoes die Kartoffel Kartoffeln, tomato/tomatoes die Tomate Tomaten,
    onion die Zwiebel Zwiebeln, carrot die Karotte Karotten, banana die Banane Bananen, sausage die Wurst Würste,
    cherry die Kirsche Kirschen, lemon die Zitrone Zitronen, egg das Ei Eier,
    cucumber die Gurke Gurken, strawberry die Erdbeere Erdbeeren, biscuit der Keks Kekse
"""
PLACES = """
    garden der Garten Gärten, forest der Wald Wälder, tower der Turm Türme, palace der Palast Paläste,
    station der Bahnhof Bahnhöfe, church die Kirche Kirchen, school die Schule Schulen,
    factory die Fabrik Fabriken, library die Bibliothek Bibliotheken, barn die Scheune Scheunen,
    house das Haus Häuser, village das Dorf Dörfer, castle das Schloss Schlösser, museum das Museum Museen,
    hospital das Krankenhaus Krankenhäuser, tent das Zelt Zelte,
    harbour der Hafen Häfen, bakery die Bäckerei Bäckereien, office das Büro Büros
"""
# Weak nouns look like their plural in every case but the nominative: der Student, den Studenten.
WEAK_NOUNS = frozenset({"Affe", "Bauer", "Elefant", "Junge", "Nachbar", "Soldat", "Student"})

# English; the German stem.
LIVING_ADJECTIVES = """
    young jung, old alt, small klein, tired müd, hungry hungrig, happy glücklich, angry wütend, clever klug,
    friendly freundlich, strong stark, brave mutig, curious neugierig, nervous nervös, proud stolz, lazy faul,
    patient geduldig, polite höflich, thirsty durstig, healthy gesund
"""
THING_ADJECTIVES = """
    old alt, new neu, small klein, large groß, heavy schwer, cheap billig, expensive teur, dirty schmutzig,
    black schwarz, white weiß, yellow gelb, green grün, brown braun, beautiful schön
"""
FOOD_ADJECTIVES = "small klein, large groß, fresh frisch, sweet süß, tasty lecker, cold kalt, cheap billig"
PLACE_ADJECTIVES = "old alt, new neu, small klein, large groß, beautiful schön, famous berühmt, quiet ruhig, dark dunkl"

# English; the German third person, singular and plural.
INTRANSITIVE_VERBS = """
    sleep schläft schlafen, wait wartet warten, play spielt spielen, stand steht stehen, sit sitzt sitzen,
    jump springt springen, dance tanzt tanzen, dream träumt träumen, stay bleibt bleiben
"""
VERBS_FOR_PEOPLE = """
    visit besucht besuchen, greet begrüßt begrüßen, praise lobt loben, admire bewundert bewundern,
    meet trifft treffen, describe beschreibt beschreiben,
    understand versteht verstehen, recognise erkennt erkennen
"""
DATIVE_VERBS = "help hilft helfen, follow folgt folgen, thank dankt danken, answer antwortet antworten"
VERBS_FOR_ANIMALS = """
    feed füttert füttern, chase jagt jagen, catch fängt fangen, watch beobachtet beobachten, draw zeichnet zeichnen,
    protect beschützt beschützen
"""
VERBS_FOR_THINGS = """
    buy kauft kaufen, sell verkauft verkaufen, carry trägt tragen, find findet finden, hide versteckt verstecken,
    need braucht brauchen, forget vergisst vergessen, steal stiehlt stehlen, lose verliert verlieren,
    bring bringt bringen,
    fetch holt holen, choose wählt wählen
"""
VERBS_FOR_FOODS = """
    eat isst essen, cook kocht kochen, cut schneidet schneiden, order bestellt bestellen, share teilt teilen,
    taste probiert probieren
"""

# English singular and plural (None: it takes no plural); the German stem. Repeats make one more frequent.
DETERMINERS = (
    *[("the", "the", "d")] * 4,
    *[("a", None, "ein")] * 3,
    ("this", "these", "dies"),
    ("my", "my", "mein"),
    ("our", "our", "unser"),
)
PLACE_PREPOSITIONS = (("in", "in"), ("behind", "hinter"), ("beside", "neben"))
# English; German; the case that it governs.
PEOPLE_PREPOSITIONS = (("with", "mit", "dative"), ("without", "ohne", "accusative"), ("for", "für", "accusative"))
ADVERBS = (
    ("today", "heute"),
    ("tomorrow", "morgen"),
    ("sometimes", "manchmal"),
    ("perhaps", "vielleicht"),
    ("suddenly", "plötzlich"),
    ("unfortunately", "leider"),
    ("usually", "normalerweise"),
    ("finally", "schließlich"),
)
CONJUNCTIONS = (("because", "weil"), ("although", "obwohl"), ("while", "während"), ("before", "bevor"))
