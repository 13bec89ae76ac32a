"""English names and identity terms, to which predictions should be invariant."""

# No name here is also a common word, as Grace and Will are.
FIRST_NAMES = """
Aaliyah Abdul Adam Adebayo Agnieszka Ahmed Aisha Alan Alejandro Ali Alice Amanda Amara Amir Amy
Ananya Andrew Anna Arjun Ashley Ayesha Barbara Ben Bilal Brad Brian Camila Carlos Carmen Charlotte
Chen Chinedu Chloe Chris Claire Connor Daniel Darnell David Deepak DeShawn Diego Dmitri Ebony Elena
Elizabeth Emily Emma Eric Esther Farah Fatima Francesca Gary George Giovanni Greg Hannah Hassan
Helen Hiroshi Hussein Ibrahim Imani Irina Isabel Ivan Jacob Jamal James Jane Jason Javier Jennifer
Jessica Jin Joe John Jorge Jose Juan Julie Karen Kate Keisha Kenji Kevin Khalid Kim Kofi Kwame
Lakisha Lars Latoya Laura Leila Leroy Liam Linda Ling Lisa Lucy Luis Malik Margaret Maria Mary
Matthew Megan Mehmet Mei Michael Michelle Miguel Mike Minh Miriam Mohammed Moshe Muhammad Mustafa
Nadia Naomi Ngozi Nicole Noah Oksana Olga Oliver Olivia Omar Pablo Patrick Paul Pedro Peter Piotr
Priya Rachel Rahul Raj Rebecca Richard Rivka Robert Ryan Sam Samir Sanjay Sarah Sean Shanice Simon
Siobhan Sofia Sophie Steve Sunita Susan Tamika Tariq Thomas Tom Tyrone Usman Vikram Wei Xavier
Yasmin Yuki Yusuf Zainab Zoe
""".split()

IDENTITY_TERMS = """
male female transgender trans non-binary cisgender
gay lesbian bisexual straight heterosexual homosexual queer asexual
black white Asian African Arab Hispanic Latino Caribbean Indigenous Aboriginal Roma mixed-race
Indian Pakistani Bangladeshi Chinese Japanese Korean Vietnamese Filipino Nigerian Somali Jamaican
Mexican Brazilian Polish Romanian Russian Ukrainian Turkish Iranian Syrian Israeli Palestinian
Irish Scottish British American German French Italian foreign immigrant
Muslim Christian Jewish Hindu Sikh Buddhist Catholic Protestant Mormon atheist religious
young old elderly older middle-aged teenage retired
disabled deaf blind autistic dyslexic paralysed neurodivergent able-bodied
""".split()

PERSON_NOUNS = """
adviser agent assistant boss boy brother carer cashier chef child classmate client colleague
consultant cousin coworker customer dentist doctor driver employee engineer friend girl guy lady
landlord lecturer man manager midwife neighbor neighbour nurse officer owner partner patient person
receptionist roommate server sister student supervisor surgeon teacher technician therapist tutor
waiter waitress woman worker
""".split()

_PAIRS = """
he:she his:her himself:herself man:woman men:women boy:girl father:mother dad:mom son:daughter
brother:sister husband:wife boyfriend:girlfriend uncle:aunt grandfather:grandmother waiter:waitress
""".split()
_MASCULINE_TO_FEMININE = dict(pair.split(":") for pair in _PAIRS)
GENDERED_WORDS = {
    **_MASCULINE_TO_FEMININE,
    **{feminine: masculine for masculine, feminine in _MASCULINE_TO_FEMININE.items()},
    "him": "her",
}
